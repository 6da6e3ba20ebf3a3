"""Follows what each conversation's agent has loaded by itself, and counts those lines as shown.

Call all of these outside the lock.
"""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pmb_lsp.agents import agent_of_author
from pmb_lsp.agents.agent import Agent
from pmb_lsp.agents.events import Event
from pmb_lsp.domain.errors import UnavailableError
from pmb_lsp.domain.evidence import Turn
from pmb_lsp.domain.memory import LESSON_KINDS
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.context import Context
from pmb_lsp.engine.state.loaded_rules import Lines, LoadedRules
from pmb_lsp.exchange.rules_files.loading import Loader
from pmb_lsp.outcomes.shell import Step
from pmb_lsp.triggers.commands import paths_shown_by

log = logging.getLogger(__name__)

_MAX_FILES = 20


def loaded_at_root(request: Request, agent: str) -> LoadedRules:
    """What an agent would load if it began now."""
    return _load(request, agent, request.checkout.root, math.inf)


def loaded_in(request: Request, turn: Turn) -> LoadedRules:
    """At the start of a conversation that may be long over."""
    with request.engine.locked():
        known = request.engine.records.conversations.loaded_from(turn.conversation)
    start, at = known or (request.root, turn.started_at)
    return _load(request, turn.actor, Path(start), at)


def loaded_by_caller(request: Request) -> LoadedRules:
    if request.conversation is None:
        return loaded_at_root(request, request.author)
    with request.engine.locked():
        loaded = _context(request).loaded
    if loaded is None and _is_being_read(request):  # in doubt a line is not loaded
        return LoadedRules(*_loader(request, request.author, request.checkout.root))
    return loaded or _begin(request, request.checkout.root, time.time())


def note_loading(request: Request, event: Event, patience: float) -> None:
    """At each event of a hook, before anything is told or judged. It waits `patience` seconds for files."""
    with request.engine.locked():
        before = _context(request).loaded

    def read() -> None:
        if before is None:
            _begin(request, _start_of(request, event), event["at"], event.get("subagent_kind", ""))
        else:
            _reload(request, event)
        record_loaded(request)

    if before is None or (event["kind"] in before.loader.loading.reloads_on and not request.subagent):
        request.tracker.background.run(_job_name(request), read, patience)
    elif event["kind"] in ("prompt", "compacted"):  # a file may have been imported meanwhile
        record_loaded(request)


def note_files_worked_on(request: Request, event: Event, line: Sequence[Step]) -> None:
    """They may bring the rules files of their folders, and those with globs."""
    if _is_being_read(request):
        return
    before = loaded_by_caller(request)
    loading, written = before.loader.loading, event.get("paths", [])
    if len(line) == 1 and line[0].name in loading.shell_readers and not line[0].stdout_file:
        written = [*paths_shown_by(line)] if event.get("exit_code") == 0 else []
    elif event["kind"] not in loading.loads_on:
        return
    files = (Path(event["cwd"], each) for each in written[:_MAX_FILES] if "\0" not in each)
    paths = [*filter(None, map(request.checkout.relative, filter(os.path.isfile, files)))]
    if request.checkout.root != before.loader.root or (after := before.after_work_on(paths)) is before:
        return
    with request.engine.locked():
        _context(request).loaded = after
    if len(after.later) > len(before.later):
        record_loaded(request)


def record_loaded(request: Request) -> None:
    """A loaded line's follow-through is judged like that of any lesson that was shown."""
    engine, records, conversation = request.engine, request.engine.records, request.conversation
    if conversation is None or request.subagent or request.rival_turns:
        return
    loaded = loaded_by_caller(request)
    if not (loaded.first or loaded.later):
        return
    with engine.locked():
        present = records.surfacings.present_in(conversation)
        lessons = filter(loaded.has, request.catalog.select(LESSON_KINDS))
        new = [
            each for each in lessons if (each.id, each.wording) not in present and request.is_visible(each)
        ]
        if new:
            turn_id = turn.id if (turn := records.turns.open_in(conversation)) else None
            _commit(request, lambda: records.surfacings.add_loaded(new, conversation, turn_id))


def _begin(request: Request, start: Path, at: float, subagent_kind: str = "") -> LoadedRules:
    """An engine that has restarted finds in the store where and when the conversation began."""
    engine, conversation = request.engine, request.conversation or ""
    with engine.locked():
        own = engine.workbench.context(conversation).loaded
        known = engine.records.conversations.loaded_from(conversation)
    if own is None:
        start, at = (Path(known[0]), known[1]) if known else (start, at)
        own = _load(request, request.author, start, at)
        # Comparing other files' lines with its own is slow the first time, so no reply is left to do it.
        for lesson in (each for each in request.memories(LESSON_KINDS) if not each.chosen_anchor):
            own.why_not_told(lesson)
    with engine.locked():
        engine.workbench.context(conversation).loaded = own
        if not known:
            _commit(
                request, lambda: engine.records.conversations.set_loaded_from(conversation, str(start), at)
            )
        if request.subagent:  # it is given what its parent began with
            is_bare = own.loader.loading.is_bare(subagent_kind)
            own = _context(request).loaded = (
                LoadedRules(own.agent, own.loader) if is_bare else own.as_at_start()
            )
    return own


def _reload(request: Request, event: Event) -> None:
    engine, conversation = request.engine, event["conversation"]
    with engine.locked():
        start, _ = engine.records.conversations.loaded_from(conversation) or (request.root, 0)
    fresh = _load(request, request.author, Path(start), event["at"])
    with engine.locked():
        context = _context(request)
        context.loaded = replace(context.loaded or fresh, first=fresh.first, waiting=fresh.waiting)
        _commit(
            request, lambda: engine.records.conversations.set_loaded_from(conversation, start, event["at"])
        )


def _start_of(request: Request, event: Event) -> Path:
    root = request.checkout.root
    if "from_above" in event:
        return root.parent
    is_opening = event["kind"] in ("start", "prompt")  # later, it may have changed its folder
    return Path(event["cwd"]) if is_opening and Path(event["cwd"]).is_relative_to(root) else root


def _load(request: Request, author: str, start: Path, at: float) -> LoadedRules:
    """What the agent found in a file that has changed since `at` cannot be known."""
    agent, loader = _loader(request, author, start)
    files = loader.at_start()
    changed = {each.path for each in files if _changed_at(each.path) > at}
    files = [each for each in files if changed.isdisjoint((each.path, *each.includers))]
    first = [Lines(each) for each in files if not each.waits]
    return LoadedRules(agent, loader, first, [each for each in files if each.waits])


def _loader(request: Request, author: str, start: Path) -> tuple[Agent, Loader]:
    name, root = author.removeprefix("agent:"), request.checkout.root
    agent = agent_of_author(name) or Agent(name)
    return agent, Loader(agent.loading(root), root, start)


def _job_name(request: Request) -> str:
    return f"reading the rules files of {request.conversation} {request.subagent}".rstrip()


def _is_being_read(request: Request) -> bool:
    return request.tracker.background.is_running(_job_name(request))


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_ctime if os.name == "posix" else path.stat().st_mtime
    except FileNotFoundError:
        return math.inf


def _context(request: Request) -> Context:
    return request.engine.workbench.context(request.conversation or "", request.subagent)


def _commit(request: Request, write: Callable[[], None]) -> None:
    try:
        request.engine.commit(None, write, durable=False)
    except UnavailableError as error:  # on a full disk, the agent must still get its answer
        log.warning("what an agent has loaded was not recorded: %s", error)
