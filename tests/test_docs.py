"""The ```python blocks of each page run in order, in an empty folder. ```py blocks are not run."""

import re
import warnings
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.name


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(text_of(p))], ids=name_of)
def test_the_examples_run(page, request, tmp_path, monkeypatch, capfd):
    import matplotlib.pyplot as plt

    text, scope = text_of(page), {"__name__": "__main__"}
    examples = list(EXAMPLE.finditer(text))
    if any(re.search(r"datasets\.(load|path)\(", example[1]) for example in examples):
        request.getfixturevalue("data")
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: plt.close("all"))
    with warnings.catch_warnings(record=True) as raised:
        # Python hides these from users, unless their own code raises them.
        for hidden in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", hidden)
        warnings.filterwarnings("always", category=DeprecationWarning, module="__main__")
        for example in examples:
            lines_before = "\n" * text.count("\n", 0, example.start(1))  # for tracebacks
            exec(compile(lines_before + example[1], page, "exec"), scope)
    if page == README:
        assert [str(each.message) for each in raised] == []
        assert capfd.readouterr().err == ""


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manual_lists_every_option_of_the_command_line():
    from typer.main import get_command

    from sdtjax.cli.app import app

    commands = get_command(app).commands.values()
    options = {name for each in commands for option in each.params for name in option.opts}
    documented = set(re.findall(r"--[a-z][a-z-]*", text_of(ROOT / "docs" / "command-line.md")))
    assert {name for name in options if name.startswith("--")} == documented - {"--help"}
