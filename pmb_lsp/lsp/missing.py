"""Tells the person what this install lacks. They cannot change that, so no later window repeats it."""

from pmb_lsp.domain.features import absences
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.workspace.files import private_folder
from pmb_lsp.workspace.home import home_folder


async def tell_what_is_missing(server: MemoryServer) -> None:
    if notice := " ".join(absences()):
        told = private_folder(home_folder()) / "told-missing"
        if not told.exists() or told.read_bytes() != notice.encode():
            server.tell_once(notice)
            told.write_bytes(notice.encode())
