"""A pygls server that does nothing: the floor for starting and for a request."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("empty", "0")


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def code_lens(_: types.CodeLensParams) -> None:
    return None


server.start_io()
