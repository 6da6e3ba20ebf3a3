"""Finds the commands and edits in each agent's transcript, and whether they ran. No hook imports this."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from pmb_lsp.agents.payloads import as_object, number_in, paths_in, text_of
from pmb_lsp.agents.text_edits import Patch, edits_in
from pmb_lsp.domain.framing import own_words

if TYPE_CHECKING:
    from pmb_lsp.agents.agent import ActLog, Record

_CUT_SHORT = re.compile(r"(?:Exit code \d+\n)?(?:Command timed out|\[Request interrupted)")
_NEVER_STARTED = re.compile(
    r"The user doesn't want|<tool_use_error>|Permission (?:to|for) |Claude requested|(?:Hook )?PreToolUse"
    r"|.*(?:operation blocked by hook|requires? approval)"
)
_GEMINI_ENDING = re.compile(
    r"(?:\nExit Code: (-?\d+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?\nProcess Group PGID"
)


def take_claude_code(acts: ActLog, record: Record, *, may_prompt: bool) -> None:
    content = as_object(record.get("message")).get("content")
    blocks = content if isinstance(content, list) else []
    acts.cwd, at = str(record.get("cwd") or acts.cwd), record.get("timestamp")
    for block in blocks:
        if block["type"] == "tool_result":
            _take_claude_codes_result(acts, block, record)
        elif block["type"] == "tool_use":
            call, given = block.get("id") or record.get("uuid"), as_object(block.get("input"))
            if block["name"] in ("Bash", "PowerShell"):
                acts.command(call, at, given.get("command", ""), entry=record.get("uuid"))
            elif block["name"] in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
                for edit in _edits_in(given):
                    acts.edit(call, at, *edit, entry=record.get("uuid"))
    if may_prompt and record["type"] == "user":
        text = text_of(content)
        if text.startswith("[Request interrupted by user"):
            acts.interrupt()
        elif own_words(text) or "<command-name>" in text:
            acts.prompt(record.get("uuid"), at)


def take_codex(acts: ActLog, item: Record, at: object) -> None:
    call, status = item.get("id"), item.get("status")
    if item["type"] == "UserMessage":
        acts.prompt(call, at)
    elif item["type"] == "CommandExecution":
        words, folder = item["command"], str(item.get("cwd") or "")
        is_a_script = not isinstance(words, str) and words[-2:-1] in (["-lc"], ["-c"], ["-Command"])
        line = words if isinstance(words, str) else words[-1] if is_a_script else shlex.join(words)
        folder = url2pathname(urlparse(folder).path) if folder.startswith("file:") else folder
        acts.command(call, at, line, folder=folder)
        acts.result(call, has_run=status != "declined", exit_code=item.get("exit_code"))
    elif item["type"] == "FileChange":
        for path, change in item["changes"].items():
            added = change.get("content") if change.get("type") == "add" else ""
            old, new = _sides_of(change["unified_diff"]) if "unified_diff" in change else ("", added)
            acts.edit(call, at, change.get("move_path") or path, old, new)
        acts.result(call, has_run=status not in ("declined", "failed"))


def take_gemini(acts: ActLog, call: Record, at: object) -> None:
    """A call is written again as it goes on, and is taken once it is over."""
    key, given, status = call.get("id"), as_object(call.get("args")), call.get("status", "success")
    if status not in ("success", "error", "cancelled"):
        return
    if call["name"] == "run_shell_command":
        responses = (
            as_object(each.get("functionResponse")).get("response") for each in call.get("result") or ()
        )
        told = "".join(str(each) for response in responses for each in as_object(response).values())
        code, signal = (_GEMINI_ENDING.findall(told) or [("", "unknown")])[-1]
        acts.command(key, at, given.get("command", ""), folder=given.get("dir_path") or "")
        has_run = status == "success" or "Output: " in told
        acts.result(key, has_run=has_run, exit_code=None if signal else int(code or 0))
    elif call["name"] in ("replace", "write_file"):
        for edit in _edits_in(given):
            acts.edit(key, at, *edit)
        before = as_object(call.get("resultDisplay")).get("originalContent")
        acts.result(key, has_run=status == "success", old=before)


def take_opencode(acts: ActLog, piece: Record, at: float) -> None:
    """A fork gives its parts new ids, but keeps each call's id and time."""
    state = piece["state"]
    call, given = piece.get("callID"), as_object(state.get("input"))
    entry, details = as_object(state.get("time")).get("start"), as_object(state.get("metadata"))
    if piece["tool"] == "bash":
        acts.command(call, at, given.get("command", ""), folder=given.get("workdir") or "", entry=entry)
    elif piece["tool"] in ("edit", "multiedit", "write", "apply_patch"):
        for edit in _edits_in(given):
            acts.edit(call, at, *edit, entry=entry)
    acts.result(call, has_run=state.get("status") in ("completed", "running"), exit_code=details.get("exit"))


def _take_claude_codes_result(acts: ActLog, block: Record, record: Record) -> None:
    call, details = block.get("tool_use_id"), as_object(record.get("toolUseResult"))
    if not block.get("is_error"):
        is_open = any(map(details.get, ("interrupted", "backgroundTaskId", "returnCodeInterpretation")))
        acts.result(call, has_run=True, exit_code=None if is_open else 0, old=details.get("originalFile"))
        return
    error = text_of(block.get("content"))
    if _CUT_SHORT.match(error):
        acts.result(call, has_run=True)
    elif code := number_in(r"\AExit code (\d{1,9})", error):
        acts.result(call, has_run=True, exit_code=code)
    else:
        # Before version 2, a failed command gave only its output.
        names_codes = str(record.get("version", "1.")).split(".")[0] not in ("0", "1")
        acts.result(call, has_run=not (names_codes or _NEVER_STARTED.match(error)), exit_code=1)


def _edits_in(given: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    """Each file, with the text that is replaced in it and the text that is written."""
    patch = Patch.in_arguments(given)
    edits = edits_in(given) or patch.edits()
    for path in paths_in(given) or patch.paths():
        own = [each for each in edits if each["path"] == path]
        new = "\n".join(each["new"] for each in own) if own else given.get("new_source")  # a notebook's cell
        yield path, "\n".join(each.get("old", "") for each in own), new


def _sides_of(diff: str) -> tuple[str, str]:
    lines = re.sub(r"\A--- .*\n\+\+\+ .*\n", "", diff).split("\n")
    old, new = ("\n".join(line[1:] for line in lines if line[:1] in (sign, " ")) for sign in "-+")
    return old, new
