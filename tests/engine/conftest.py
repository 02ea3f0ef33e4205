import pytest

from wvjax.engine.intervals import evaluation


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    """These proofs have few boxes, so a full batch would be mostly padding.

    One size for them all shares the kernels. The command's tests run the usual size.
    """
    monkeypatch.setattr(evaluation, "BATCH", 128)
