"""Gives each finished check to the turn that it belongs to, once."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from pmb_lsp.agents.events import Event
from pmb_lsp.agents.shells import could_be_same_agent
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.shell import Shell
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.evidence.editor_turns import EditorTurns, Seen
from pmb_lsp.outcomes.classify import MAX_COMMAND_LENGTH, checks_in, turn_result
from pmb_lsp.outcomes.output import excerpt, signature
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.outcomes.same_run import SLACK_SECONDS, checks_of, merged, twin_among
from pmb_lsp.outcomes.scripts import scripts_under
from pmb_lsp.store.outcomes import Outcome
from pmb_lsp.store.records import Records
from pmb_lsp.workspace.settings_shared import in_checkout


def report_command(
    request: Request,
    command: str,
    cwd: str,
    exit_code: int | None,
    output: str | None,
    source: str,
    seconds: float | None = None,
    shell: Shell | None = None,
) -> None:
    runs = runs_in(request, command, cwd, exit_code, output, source, time.time(), seconds, shell)
    take_runs(request, runs)


def take_runs(request: Request, runs: list[Run]) -> None:
    """From a source that does not say whose they are."""
    engine = request.engine
    if not runs:
        return
    engine.end_idle_turns()
    editor = EditorTurns(request)

    def write(seen: Seen) -> None:
        turns = request.agent_turns_at(runs[0].at)
        if is_agent(request.author) or not editor.is_person_at_work(turns):
            owners = [turn for turn in turns if could_be_same_agent(turn.actor, request.author)]
            for run in runs:
                store_run(request, run, owners, since=min((turn.started_at for turn in owners), default=0))
            return
        for turn in turns:
            engine.records.turns.await_stop(turn.id)
        is_news = not any(_twin_of(request, run, seen.last_saved_at) for run in runs)
        outcome_ids = [store_run(request, run, [], since=seen.last_saved_at) for run in runs]
        if is_news:
            editor.judge(seen, outcome_ids)
        editor.update_results()

    with engine.workbench.editing:
        engine.commit(request.key, partial(write, editor.seen_by(runs[0])))


def runs_of_event(request: Request, event: Event, *, was_stashed: bool = False) -> list[Run]:
    finished = event.get("finished", True)
    ran = (event.get("command", ""), event["cwd"], event.get("exit_code"), event.get("output"))
    how = (event["at"], event.get("seconds"), event.get("shell"))
    return runs_in(request, *ran, "hook", *how, finished=finished, was_stashed=was_stashed)


def runs_in(
    request: Request,
    command: str,
    cwd: str,
    exit_code: int | None,
    output: str | None,
    source: str,
    at: float,
    seconds: float | None,
    shell: Shell | None = None,
    *,
    finished: bool = True,
    was_stashed: bool = False,
) -> list[Run]:
    """Only checks: nothing is kept of any other command."""

    read = partial(
        checks_in,
        inside=lambda folder: request.checkout.relative(Path(cwd) / folder),
        own=own_checks(in_checkout(request.engine.settings, request.checkout.root)),
        scripts=scripts_under(Path(cwd)),
        finished=finished,
        was_stashed=was_stashed,
        shell=shell,
    )
    line, checks = redact(command), read(command, exit_code, output)
    if line != command:
        # Redaction can swallow an `||`, so the result is the raw line's. The selection must be safe.
        safe = {each.runner: each.selection for each in read(line, exit_code, output)}
        checks = [replace(each, selection=safe.get(each.runner, "(part)")) for each in checks]
    tail = excerpt(output) if checks and output is not None else None
    error = signature(output) if output and any(check.result == "fail" for check in checks) else None
    kept = clip(line, MAX_COMMAND_LENGTH)
    return [
        Run(check, source, kept, exit_code, tail, at, seconds, error if check.result == "fail" else None)
        for check in checks
    ]


def store_run(request: Request, run: Run, owners: list[Turn], *, since: float, certain: bool = False) -> int:
    """In a transaction. A `certain` owner takes the run from whichever turn another source gave it to."""
    engine = request.engine
    outcomes, twin = engine.records.outcomes, _twin_of(request, run, since)
    owner = owners[0].id if len(owners) == 1 else None
    if twin is None:
        outcome_id = outcomes.save(run, request.root, owner)
        outcomes.contest(outcome_id, [] if owner else [turn.id for turn in owners])
    else:
        contestants = outcomes.lift_contest(twin.id)
        owner = owner if certain else twin.turn_id
        outcome_id = outcomes.save(merged(twin.run, run), request.root, owner, replacing=twin.id)
        outcomes.contest(twin.id, [] if owner else contestants)
    for turn_id in {owner, twin and twin.turn_id}:
        if turn_id:
            engine.records.turns.touch(turn_id)
            update_result(engine.records, turn_id)
    return outcome_id


def update_result(records: Records, turn_id: int) -> None:
    """In a transaction. A pass clears another worktree's failure only where the turn's agent is."""
    outcomes, own = records.outcomes.of(turn_id), records.turns.checkout_of(turn_id)
    results = {
        turn_result(checks_of(each.run for each in outcomes if each.checkout in (checkout, own)))
        for checkout in {each.checkout for each in outcomes}
    }
    records.turns.set_result(
        turn_id, "fail" if "fail" in results else "pass" if results == {"pass"} else "unknown"
    )


def _twin_of(request: Request, run: Run, turn_began: float) -> Outcome | None:
    """What was stored before both its turn and this run began is another run."""
    began = run.at - (run.seconds or 0)
    since = max(began - SLACK_SECONDS, min(began, turn_began))
    recent = request.engine.records.outcomes.since(request.root, since)
    twin = twin_among([each.run for each in recent], run)
    return next((each for each in recent if each.run is twin), None)
