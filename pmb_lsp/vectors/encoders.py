"""The two back ends that turn a text into a unit vector. Both load from the cache alone."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pmb_lsp.vectors.model import Model

Vector = NDArray[np.float32]
Encoder = Callable[[str], Vector]

# XLM-R's ids are SentencePiece's plus one, around these three.
_START, _END, _UNKNOWN = 0, 2, 3
# The model reads 128 tokens, so tokenising more than this is wasted.
_MAX_CHARACTERS = 4_000


def load_encoder(model: Model) -> Encoder:
    return TorchEncoder(model.folder) if model.backend == "torch" else OnnxEncoder(model.folder)


class OnnxEncoder:
    """Encodes one text at a time: quantised activations would make a vector depend on its batch."""

    def __init__(self, folder: Path) -> None:
        # onnxruntime's official builds report usage unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from sentencepiece import SentencePieceProcessor

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores belong to the editor and the build
        self._session = onnxruntime.InferenceSession(
            folder / "encoder.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._pieces = SentencePieceProcessor(model_file=str(folder / "pieces.model"))
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._word_scales = np.load(folder / "word_scales.npy")
        self._positions = np.load(folder / "positions.npy")

    def __call__(self, text: str) -> Vector:
        pieces = self._pieces.encode(text[:_MAX_CHARACTERS])[: len(self._positions) - 2]
        ids = [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
        embeddings = self._words[ids] * self._word_scales[ids, None] + self._positions[: len(ids)]
        pooled = self._session.run(None, {"embeddings": embeddings[None]})[0][0].mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), np.float32)


class TorchEncoder:
    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), local_files_only=True)
        self._lock = threading.Lock()  # its tokenizer is not thread-safe

    def __call__(self, text: str) -> Vector:
        with self._lock:
            vector = self._model.encode(text, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vector, np.float32)
