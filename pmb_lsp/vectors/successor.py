"""Downloads the chosen model while a stand-in answers. The engine changes over when its folder appears."""

import logging
import threading

from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.vectors.model import Model

log = logging.getLogger(__name__)


class Successor:
    def __init__(self, in_use: Model | None) -> None:
        self.trouble = ""
        self._model = in_use.stands_in_for if in_use else None
        self._downloader: threading.Thread | None = None

    @property
    def is_downloading(self) -> bool:
        return bool(self._downloader and self._downloader.is_alive())

    def download(self, *, retry: bool = False) -> None:
        if self._model and (self._downloader is None or (retry and not self.is_downloading)):
            self.trouble = ""
            self._downloader = threading.Thread(target=self._fetch, args=[self._model], daemon=True)
            self._downloader.start()

    def _fetch(self, model: Model) -> None:
        try:
            model.fetch()
        except (UnavailableError, OSError) as error:
            log.warning("%s", error)
            self.trouble = f"Searching with the former default model: {error}. `pmb-lsp warmup` tries again."
