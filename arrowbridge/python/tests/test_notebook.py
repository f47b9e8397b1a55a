import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

NOTEBOOK = Path(__file__).resolve().parents[3] / "docs" / "notebook.ipynb"


def test_the_notebook_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells), "clear its outputs"

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # the kernel is "python"
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    config = Config({"KernelManager": {"ip": "127.0.0.1"}})
    NotebookClient(notebook, timeout=120, config=config, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", [])}
    assert shown >= {"text/html", "image/png"}


def test_the_manuals_examples_run(monkeypatch: pytest.MonkeyPatch) -> None:
    """The one that needs PyTorch runs on stand-ins for its three names."""
    manual = NOTEBOOK.with_name("python.md").read_text()
    monkeypatch.chdir(NOTEBOOK.parent.parent)
    opening, training = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names: dict = {}
    exec(opening, names)

    def load(rows: object, batch_size: None, num_workers: int) -> list:
        batches = []
        for worker in range(num_workers):
            data.get_worker_info = lambda worker=worker: SimpleNamespace(id=worker, num_workers=num_workers)
            batches += rows
        return batches

    data = SimpleNamespace(IterableDataset=object, DataLoader=load)
    names |= {"torch": SimpleNamespace(utils=SimpleNamespace(data=data)), "scan": names["inputs"], "rank": 0, "ranks": 1, "epoch": 0}
    exec(training, names)
    assert sorted(i for batch in names["loader"] for i in batch["id"]) == names["trips"].to_pandas()["id"].tolist()
