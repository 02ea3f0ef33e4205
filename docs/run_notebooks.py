"""Run notebooks and save their outputs: `python docs/run_notebooks.py notebooks/*.ipynb`."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    metadata = notebook.metadata.copy()
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, record_timing=False, resources=resources).execute()
    # The kernel's versions would change the file from one machine to the next.
    notebook.metadata = metadata
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not is_spent_bar(output)]
    nbformat.write(notebook, path)


def is_spent_bar(output):
    """A finished progress bar leaves an empty display behind."""
    return output.get("data", {}).get("text/html") == ""


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
