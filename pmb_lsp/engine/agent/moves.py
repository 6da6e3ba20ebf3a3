"""Follows an agent from one worktree to another, and finds the checkout that each of its events is about.

An agent is in the checkout where its folder last changed to, or where it last edited a file. A read or a
command in another worktree is only a visit.
"""

from dataclasses import replace
from pathlib import Path

from pmb_lsp.agents.events import Event
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.runs import runs_of_event
from pmb_lsp.engine.state.context import Whereabouts
from pmb_lsp.outcomes.shell import HARMLESS, steps
from pmb_lsp.rules.command_lines import working_folder
from pmb_lsp.triggers.commands import paths_shown_by
from pmb_lsp.workspace.checkout import Checkout

_MAX_PLACES = 20


def follow(request: Request, event: Event) -> tuple[Request, Event]:
    """The request and the event, in the checkout that the event is about."""
    reported = request.checkout
    with request.engine.locked():
        context = request.engine.workbench.context(event["conversation"], event.get("subagent", ""))
        place = context.whereabouts = whereabouts_of(request, event)
        has_new_folder = reported != place.reported and not event.get("is_passing")
        current = reported if has_new_folder or not place.current.is_git else place.current
        if has_new_folder:
            place.reported = reported
    named = _checkout_named(request, event)
    if named and event["kind"] == "edit":
        current = named
    with request.engine.locked():
        context.is_new_here |= current != place.current
        place.current = current
        place.worked_in.add(current)
    if current != reported and not (named or "paths" in event):
        event = {**event, "cwd": str(current.root)}
    return request.moved_to(named or current), event


def whereabouts_of(request: Request, event: Event) -> Whereabouts:
    """Where the event's agent or subagent is, and has been. Call it in the lock."""
    bench, conversation, here = request.engine.workbench, event["conversation"], request.checkout
    if known := bench.context(conversation, event.get("subagent", "")).whereabouts:
        return known
    if parent := bench.context(conversation).whereabouts:  # a subagent starts where its parent is
        return replace(parent, worked_in=set(parent.worked_in))
    return Whereabouts(began_in=here, reported=here, current=here, worked_in={here})


def _checkout_named(request: Request, event: Event) -> Checkout | None:
    """The checkout that holds the event's files, or the folder that its command ran in."""
    line = [step for step in steps(event.get("command", ""), event.get("shell")) if step.name not in HARMLESS]
    written = dict.fromkeys([*event.get("paths", []), *map(working_folder, line), *paths_shown_by(line)])
    paths = (Path(event["cwd"], each) for each in list(written)[:_MAX_PLACES])
    found = list(dict.fromkeys(filter(None, map(request.checkout.worktree_of, paths))))
    if len(found) > 1 and line:  # `git fetch && cd ../fix && pytest` is about where its check ran
        found.sort(key=lambda each: bool(runs_of_event(request.moved_to(each), event)))
    return found[-1] if found else request.checkout if "command" in event else None
