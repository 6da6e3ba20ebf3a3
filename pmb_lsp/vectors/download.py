"""The child process behind `Model.fetch`, and the only code that uses the network."""

import shutil
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from huggingface_hub import get_token, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import LocalEntryNotFoundError, RepositoryNotFoundError
from tqdm import tqdm

from pmb_lsp.domain.errors import PmbError, UnavailableError
from pmb_lsp.domain.text import headline
from pmb_lsp.vectors.child import exit_with_parent
from pmb_lsp.vectors.encoders import OnnxBert
from pmb_lsp.vectors.model import RERANKER, Model, write_checksum
from pmb_lsp.vectors.runtime import load_runtime

_Bar = tqdm[Any] if TYPE_CHECKING else tqdm
_WEIGHTS = "model.safetensors"


def prepare(model: Model) -> None:
    with FileLock(model.folder.with_suffix(".lock")):
        if model.is_ready:
            return
        draft = model.folder.with_suffix(".partial")
        for unusable in filter(Path.exists, (model.folder, draft)):
            shutil.rmtree(unusable)
        draft.mkdir()
        model.progress_file.unlink(missing_ok=True)
        try:
            _build(model, draft, token=None)
        except RepositoryNotFoundError:  # the hub's answer for a private or gated model too
            is_public = model.revision is not None
            if is_public or not (token := get_token()):
                raise
            _build(model, draft, token)
        write_checksum(draft)
        draft.rename(model.folder)
        model.progress_file.unlink(missing_ok=True)
        shutil.rmtree(model.downloads, ignore_errors=True)  # Windows keeps a log that is still open


def _build(model: Model, folder: Path, token: str | None) -> None:
    if model.backend == "torch":
        _save_for_torch(model, folder, token)
    else:
        from pmb_lsp.vectors.onnx_build import build, build_reranker

        load_runtime()  # before a download that would be of no use
        (build_reranker if model == RERANKER else build)(lambda name: _model_file(model, name, token), folder)
        OnnxBert(folder)([0])  # if the runtime crashes on this processor, let it be here


def _save_for_torch(model: Model, folder: Path, token: str | None) -> None:
    if not find_spec("sentence_transformers"):
        raise UnavailableError("the torch back end is not installed; install pmb-lsp with its `torch` extra")
    from sentence_transformers import SentenceTransformer

    with suppress(FileNotFoundError):  # only for the progress bar; other layouts load without it
        _model_file(model, _WEIGHTS, token)
    loaded = SentenceTransformer(
        model.name, device="cpu", cache_folder=_hub_cache(model), revision=model.revision, token=token
    )
    loaded.float().save(str(folder), create_model_card=False)  # most processors are slow at bfloat16


def _model_file(model: Model, name: str, token: str | None) -> Path:
    if Path(model.name).is_absolute():
        return (Path(model.name) / name).resolve(strict=True)

    class SharedProgress(_Bar):  # type: ignore[misc, valid-type]
        def display(self, *_: object, **__: object) -> None:
            if self.total:
                model.progress_file.write_text(f"{int(self.n)} {int(self.total)}")

    progress = SharedProgress if name == _WEIGHTS else None
    try:
        file = hf_hub_download(
            model.name,
            name,
            revision=model.revision,
            cache_dir=_hub_cache(model),
            token=token,
            tqdm_class=progress,
        )
    except LocalEntryNotFoundError as error:
        reason = error.__cause__ or error
        raise FileNotFoundError(f"the model hub did not deliver {name} ({reason})") from error
    return Path(file)


def _hub_cache(model: Model) -> str | None:
    """None is the user's own cache. It is used only if it has the weights, since nothing leaves it again."""
    if Path(model.name).is_absolute():
        return None
    layouts = (_WEIGHTS, f"{_WEIGHTS}.index.json", "pytorch_model.bin")
    found = (try_to_load_from_cache(model.name, name, revision=model.revision) for name in layouts)
    return None if any(isinstance(each, str) for each in found) else str(model.downloads)


def main() -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    name, backend = sys.argv[1:]
    try:
        prepare(Model(name, backend))
    except Exception as error:  # noqa: BLE001 - the parent reports what is printed here
        print(headline(str(error) if isinstance(error, PmbError | OSError) else repr(error), 400))
        sys.exit(1)


if __name__ == "__main__":
    main()
