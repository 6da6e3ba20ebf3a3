"""An LSP client that behaves as an editor does."""

import os

from tests.support.jsonrpc import RpcProcess

REFRESH = "workspace/codeLens/refresh"


class Editor(RpcProcess):
    def __init__(
        self, command, env, folders, *, encoding="utf-16", options=None, capabilities=None, stderr=None
    ):
        super().__init__(command, env=env, cwd=folders[0], framed=True, stderr=stderr)
        self.root = folders[0]
        declared = {
            "general": {"positionEncodings": [encoding]},
            "workspace": {"codeLens": {"refreshSupport": True}, "workspaceFolders": True},
            "textDocument": {"hover": {"contentFormat": ["markdown"]}},
            "window": {"workDoneProgress": True},
        }
        self.capabilities = self.request(
            "initialize",
            {
                "processId": os.getpid(),
                "capabilities": capabilities or declared,
                "initializationOptions": {"firstStart": False} | (options or {}),
                "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name} for folder in folders],
            },
        )["capabilities"]
        self.notify("initialized", {})

    def uri(self, path):
        return path if "://" in str(path) else (self.root / path).as_uri()

    def open(self, path, text=None):
        text = (self.root / path).read_bytes().decode() if text is None else text
        item = {"uri": self.uri(path), "languageId": "python", "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def type(self, path, text, start, end=None):
        change = {"range": _range(start, end or start), "text": text}
        document = {"uri": self.uri(path), "version": 2}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def lenses(self, path):
        return self.request("textDocument/codeLens", self._about(path))

    def titles(self, path):
        return [(lens["range"]["start"]["line"], lens["command"]["title"]) for lens in self.lenses(path)]

    def titles_once(self, path, condition):
        """Redraw as an editor would, only when told to, until the lenses meet the condition."""
        while True:
            self.expect(REFRESH)
            if condition(titles := self.titles(path)):
                return titles

    def hover(self, path, line, character):
        position = {"line": line, "character": character}
        found = self.request("textDocument/hover", self._about(path, position=position))
        return found and found["contents"]["value"]

    def actions(self, path, line, **context):
        where = self._about(path, range=_range((line, 0), (line, 0)), context={"diagnostics": [], **context})
        return self.request("textDocument/codeAction", where)

    def action(self, path, line, title):
        [command] = (each["command"] for each in self.actions(path, line) if each["title"].startswith(title))
        return command

    def command(self, name, **argument):
        return self.execute({"command": name, "arguments": [argument]})

    def execute(self, command):
        return self.request(
            "workspace/executeCommand", {key: command[key] for key in ("command", "arguments")}
        )

    def _about(self, path, **more):
        return {"textDocument": {"uri": self.uri(path)}, **more}


def _range(start, end):
    return {
        side: {"line": line, "character": character}
        for side, (line, character) in (("start", start), ("end", end))
    }
