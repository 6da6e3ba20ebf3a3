"""Takes in the commands that an editor saw finish, and the saves that they judge."""

from pathlib import Path
from typing import Any

from lsprotocol import types

from pmb_lsp.domain.shell import shell_named
from pmb_lsp.domain.times import DAY
from pmb_lsp.lsp.documents import path_of
from pmb_lsp.lsp.offers import offer, start_dialogue
from pmb_lsp.lsp.server import MemoryServer
from pmb_lsp.outcomes.output import REPORTED_OUTPUT


def register_outcomes(server: MemoryServer) -> None:
    offered: set[str] = set()

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    async def saved(params: types.DidSaveTextDocumentParams) -> None:
        if file := server.open_file(params.text_document.uri):
            offers = await server.quietly(file.link.call(lambda api: api.editor.note_save(path=file.path)))
            for each in offers or ():
                if each["message"] not in offered:  # once is enough, since it stays in review
                    offered.add(each["message"])
                    start_dialogue(server, offer(server, file.link, each["message"], each["action"]))

    @server.feature("pmb/commandFinished")
    async def command_finished(params: Any) -> None:
        command, cwd, exit_code, output, seconds, shell = (
            getattr(params, name, None)
            for name in ("command", "cwd", "exitCode", "output", "seconds", "shell")
        )
        if not (isinstance(command, str) and isinstance(cwd, str | None) and isinstance(output, str | None)):
            server.tell_once("pmb/commandFinished needs a command, a cwd and an output that are text")
            return
        only_root = server.folders.links[0].checkout.root if len(server.folders.links) == 1 else None
        folder = (path_of(cwd) or Path(cwd).resolve()) if cwd else only_root
        if folder and (link := server.folders.link_for(folder)):
            await link.call(
                lambda api: api.evidence.report_command(
                    command=command,
                    cwd=str(folder),
                    exit_code=exit_code if type(exit_code) is int and abs(exit_code) < 2**32 else None,
                    output=output and output[-REPORTED_OUTPUT:],
                    seconds=seconds if isinstance(seconds, int | float) and 0 <= seconds <= DAY else None,
                    source="editor",
                    shell=shell_named(shell) if isinstance(shell, str) else None,
                )
            )
