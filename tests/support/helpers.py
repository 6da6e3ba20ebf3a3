"""What is slow to start, started once for all the engines that run in the tests' process."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

from pmb_lsp.code.worker import Worker
from pmb_lsp.vectors import index, lance_job
from pmb_lsp.vectors.encoders import load_encoder
from pmb_lsp.vectors.table import VectorTable
from tests.support.machine import MODEL_CACHE


class LastingWorker(Worker):
    """Outlives each engine. Its process ends with the tests'."""

    def stop_if_idle(self):
        pass

    def close(self):
        pass


PARSING, RESOLVING, _LANCEDB = LastingWorker(), LastingWorker(), LastingWorker()
_load_once = cache(load_encoder)


@contextmanager
def shared_helpers():
    with patch.object(VectorTable, "_in_child", _lance_job), patch.object(index, "load_encoder", _encoder):
        yield


def _lance_job(table, job, *arguments):
    """A process for each job would spend two seconds importing LanceDB."""
    return _LANCEDB.run(getattr(lance_job, job), table._folder, table._model_key, *arguments)


def _encoder(model):
    """A test that has a cache of its own is about loading, so it gets no shared model."""
    is_shared = model.folder.is_relative_to(Path(MODEL_CACHE["PMB_LSP_CACHE"]).resolve())
    return _load_once(model) if is_shared else load_encoder(model)
