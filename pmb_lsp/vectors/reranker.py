"""A cross-encoder, which reads a query and a text together. It loads in the background when it is wanted."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pmb_lsp.domain.errors import PmbError
from pmb_lsp.vectors.encoders import OnnxBert, load_tokenizer
from pmb_lsp.vectors.model import RERANKER

log = logging.getLogger(__name__)

_MAX_TOKENS = 192
_MAX_CHARACTERS = 2_000


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        self._bert = OnnxBert(folder)
        self._tokenizer = load_tokenizer(folder, _MAX_TOKENS)
        self._head = dict(np.load(folder / "head.npz"))

    def pieces_per_word(self, text: str) -> float:
        """Near 1 in a language that it knows. It spells any other out of fragments."""
        # Names are rare in any language.
        words = [word for word in text[:_MAX_CHARACTERS].split() if not word.istitle()]
        tokens = self._tokenizer.encode(" ".join(words), add_special_tokens=False)
        pieces = sum(token[-1].isalpha() or token == "[UNK]" for token in tokens.tokens)
        read = len(" ".join(words)[: tokens.offsets[-1][1]].split()) if pieces else 0
        return float(pieces / read) if read else float("inf")

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Log-odds that each text answers the query."""
        head, found = self._head, []
        for text in texts:
            pair = self._tokenizer.encode(query[:_MAX_CHARACTERS], text[:_MAX_CHARACTERS])
            sides = head["second_text"] * np.array(pair.type_ids, np.float32)[:, None]
            first = self._bert(pair.ids, sides)[0]
            pooled = np.tanh(head["pooler.dense.weight"] @ first + head["pooler.dense.bias"])
            found.append(float((head["classifier.weight"] @ pooled + head["classifier.bias"])[0]))
        return found


class Reranker:
    def __init__(self) -> None:
        self.model: CrossEncoder | None = None
        self.failure = ""
        self._loader: threading.Thread | None = None

    @property
    def loading(self) -> bool:
        return bool(self._loader and self._loader.is_alive())

    def start(self, *, retry: bool = False) -> None:
        if self._loader is None or (retry and self.failure and not self.loading):
            self.failure = ""
            self._loader = threading.Thread(target=self._load, daemon=True)
            self._loader.start()

    def _load(self) -> None:
        try:
            RERANKER.fetch()
            self.model = CrossEncoder(RERANKER.folder)
        except Exception as error:  # the job's boundary: recall goes on without it, and says why
            log.exception("the reranker is unavailable")
            reason = str(error) if isinstance(error, PmbError) else repr(error)
            self.failure = f"Not reranking: {reason}. `pmb-lsp warmup` tries again."
