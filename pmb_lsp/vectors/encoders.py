"""The two back ends that turn a text into a unit vector. Both load from the cache alone."""

import os
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.vectors.model import Model
from pmb_lsp.vectors.runtime import load_runtime

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Vector = NDArray[np.float32]

# XLM-R's ids are SentencePiece's plus one, around these three.
_START, _END, _UNKNOWN = 0, 2, 3
# The model reads at most 512 tokens, so tokenising more than this is wasted.
_MAX_CHARACTERS = 4_000
# Background work gets one: the other cores belong to the editor and the build.
_QUERY_THREADS = min(2, os.cpu_count() or 1)

_Way = TypeVar("_Way")

_REMEMBERED = 9
_RETRIED_EVERY = 25  # the machine's load changes


class Encoder(Protocol):
    def __call__(self, text: str, /, *, two_cores: bool = False) -> Vector:
        """`two_cores` allows a second core, for a query that someone is waiting on."""


def load_encoder(model: Model) -> Encoder:
    return TorchEncoder(model.folder) if model.backend == "torch" else OnnxEncoder(model.folder)


def load_tokenizer(folder: Path, max_tokens: int) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _session(folder: Path, threads: int) -> Any:
    onnxruntime = load_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning gains a tenth on an idle machine, and doubles the time on a busy one.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(folder / "encoder.onnx", options, providers=["CPUExecutionProvider"])


class OnnxBert:
    """Runs one text at a time: quantised activations would make a vector depend on its batch."""

    def __init__(self, folder: Path, most_threads: int = 1) -> None:
        self._sessions = [_session(folder, threads) for threads in sorted({1, most_threads})]
        # A second core saves a fifth on some machines, and on others waking it costs as much.
        self._race = Race(self._sessions)
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._word_scales = np.load(folder / "word_scales.npy")
        self._positions = np.load(folder / "positions.npy")
        self.max_tokens = len(self._positions)

    def __call__(self, ids: list[int], added: Vector | float = 0, *, two_cores: bool = False) -> Vector:
        """A vector for each token, or only for the first if the model reads no other."""
        embeddings = self._words[ids] * self._word_scales[ids, None] + self._positions[: len(ids)] + added
        with self._race.fastest(len(ids)) if two_cores else nullcontext(self._sessions[0]) as session:
            return np.asarray(session.run(None, {"embeddings": embeddings[None]})[0][0])


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        self._bert = OnnxBert(folder, _QUERY_THREADS)
        self._ids: Callable[[str], list[int]]
        # For XLM-R's vocabulary, SentencePiece needs a quarter of the memory that `tokenizers` does.
        if (folder / "pieces.model").exists():
            from sentencepiece import SentencePieceProcessor

            self._pieces = SentencePieceProcessor(model_file=str(folder / "pieces.model"))
            self._ids = self._xlm_ids
        else:
            tokenizer = load_tokenizer(folder, self._bert.max_tokens)
            self._ids = lambda text: tokenizer.encode(text).ids

    def __call__(self, text: str, *, two_cores: bool = False) -> Vector:
        pooled = self._bert(self._ids(text[:_MAX_CHARACTERS]), two_cores=two_cores).mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), np.float32)

    def _xlm_ids(self, text: str) -> list[int]:
        pieces = self._pieces.encode(text)[: self._bert.max_tokens - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]


class TorchEncoder:
    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), local_files_only=True)
        self._lock = threading.Lock()  # its tokenizer is not thread-safe

    def __call__(self, text: str, *, two_cores: bool = False) -> Vector:
        with self._lock:
            vector = self._model.encode(text, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vector, np.float32)


class Race(Generic[_Way]):
    """Finds out, while in use, which of several ways to do one job is the fastest on this machine."""

    def __init__(self, ways: Sequence[_Way], clock: Callable[[], float] = time.perf_counter) -> None:
        self._entrants = [(way, deque([0.0] * _REMEMBERED, _REMEMBERED)) for way in ways]
        self._clock = clock
        self._jobs = 0

    @contextmanager
    def fastest(self, size: int) -> Iterator[_Way]:
        """Each way starts as if it took no time, so all get tried."""
        self._jobs += 1
        ranked = sorted(self._entrants, key=lambda entrant: statistics.median(entrant[1]))
        (way, paces), started = ranked[0 if self._jobs % _RETRIED_EVERY else -1], self._clock()
        yield way
        paces.append((self._clock() - started) / size)
