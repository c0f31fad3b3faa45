from pathlib import Path

from importlinter.cli import lint_imports

PYPROJECT = Path(__file__).parent.parent / "pyproject.toml"


def test_imports_keep_the_contracts():
    assert lint_imports(config_filename=str(PYPROJECT), no_cache=True) == 0
