"""Runs a hook and the MCP server as an agent would. Each returns what went wrong, or None."""

import json
import os
import subprocess
import threading
from pathlib import Path

from pmb_lsp.agents.wiring.invocation import Invocation
from pmb_lsp.domain.text import headline

_PATIENCE_SECONDS = 90  # an engine gets 60 to start
_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "pmb-lsp-doctor", "version": "1"},
    },
}


def probe_hook(how: Invocation, agent: str, folder: Path) -> str | None:
    nonce = os.urandom(8).hex()
    try:
        finished = subprocess.run(
            how.shell_line("hook", agent),
            shell=True,
            cwd=folder,
            env=os.environ | {"PMB_LSP_PROBE": nonce},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it did not answer in {_PATIENCE_SECONDS} seconds"
    return None if nonce.encode() in finished.stdout else _last_words(finished.stderr)


def probe_server(how: Invocation, folder: Path) -> str | None:
    pipe = subprocess.PIPE
    try:
        server = subprocess.Popen(
            [how.program, "mcp"],
            cwd=folder,
            env=os.environ | how.environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
    except OSError as error:
        return f"{how.program}: {error.strerror}"
    watchdog = threading.Timer(_PATIENCE_SECONDS, server.kill)
    watchdog.daemon = True
    watchdog.start()
    reply = _first_reply(server)
    complaints = server.communicate()[1]
    watchdog.cancel()
    return None if b'"serverInfo"' in reply else _last_words(complaints or reply)


def _first_reply(server: subprocess.Popen[bytes]) -> bytes:
    assert server.stdin
    assert server.stdout
    try:
        os.write(server.stdin.fileno(), json.dumps(_INITIALIZE).encode() + b"\n")
    except BrokenPipeError:  # it has ended, and its stderr says why
        return b""
    return server.stdout.readline()


def _last_words(output: bytes) -> str:
    lines = output.decode(errors="replace").strip().splitlines()
    return headline(lines[-1], 300) if lines else "it gave no answer"
