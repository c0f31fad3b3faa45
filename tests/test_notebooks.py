import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=[path.name for path in NOTEBOOKS])


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def count_figures(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return sum(any(kind.startswith("image/") for kind in x.get("data", {})) for x in outputs)


def test_it_was_committed_run_and_with_its_figures(path):
    notebook = nbformat.read(path, as_version=4)
    cells = code_cells(notebook)
    assert all(cell.execution_count for cell in cells)
    assert not any(output.output_type == "error" for cell in cells for output in cell.outputs)
    assert count_figures(notebook) > 0


def test_it_runs_and_draws_the_same_number_of_figures(path, request, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    committed = count_figures(notebook)
    if any("datasets." in cell.source for cell in code_cells(notebook)):
        request.getfixturevalue("data")
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel then draws inline
    client = NotebookClient(notebook, kernel_name="python3", timeout=600)
    # Whatever kernels the user has installed, run in the environment that is under test.
    client.create_kernel_manager().kernel_spec.argv[0] = sys.executable
    client.execute(cwd=tmp_path, cleanup_kc=True)
    assert count_figures(notebook) == committed
