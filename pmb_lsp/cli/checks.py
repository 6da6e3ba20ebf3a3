"""Commands that run and read checks."""

import io
import json
import shlex
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

import click

from pmb_lsp.cli.common import command, engine_api, warn
from pmb_lsp.domain.errors import InvalidInputError, PmbError
from pmb_lsp.outcomes import classify as classifier
from pmb_lsp.outcomes.passthrough import run_and_watch
from pmb_lsp.outcomes.runners import own_checks
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.files import text_stream
from pmb_lsp.workspace.home import home_folder
from pmb_lsp.workspace.registry import find_store
from pmb_lsp.workspace.settings_shared import settings_for

_ANSWER_SECONDS = 8
_START_SECONDS = 30


@command(context_settings={"allow_interspersed_args": False}, with_json=False)
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def run(words: tuple[str, ...], workspace: Path) -> None:
    """Run a test, build, lint or deploy command, and record how it went.

    The command runs in the workspace folder. Its output and exit code pass through unchanged.
    Nothing is stored about a command that is not a known check. To name one of your own:
    pmb-lsp config set checks.test ./ci/verify --project

    Example:
      pmb-lsp run -- pytest -q
    """
    started = time.monotonic()
    exit_code, output = run_and_watch(words, workspace)
    seconds = time.monotonic() - started
    try:
        _record(workspace, shlex.join(words), exit_code, output, seconds)
    except (PmbError, OSError) as error:
        _not_recorded(error)
    except KeyboardInterrupt:
        _not_recorded("interrupted")
    sys.exit(exit_code)


def _record(workspace: Path, line: str, exit_code: int, output: str, seconds: float) -> None:
    checkout = find_checkout(workspace)
    own = own_checks(settings_for(checkout))
    if not classifier.checks_in(line, exit_code, output, own=own):
        if sys.stderr.isatty():
            warn("pmb-lsp: not recorded, as this is not a known check; see `pmb-lsp run --help`")
        return
    store = find_store(home_folder(), checkout)
    patience = _ANSWER_SECONDS if store and store.address.exists() else _START_SECONDS
    api = engine_api(workspace)  # it needs click's context, which only this thread has
    report = partial(api.evidence.report_command, command=line, cwd=str(workspace), source="run")
    _within(patience, lambda: report(exit_code=exit_code, output=output, seconds=seconds))


def _within(seconds: int, report: Callable[[], None]) -> None:
    """Whatever called the command is waiting, and a stuck engine must not keep it."""

    def attempt() -> None:
        try:
            report()
        except (PmbError, OSError) as error:
            _not_recorded(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive():
        _not_recorded(f"the engine did not answer in {seconds} seconds")


def _not_recorded(reason: object) -> None:
    with suppress(BrokenPipeError):  # after `2>&1 | head`, nobody is left to tell
        warn(f"pmb-lsp: the outcome was not recorded: {reason}")


@command(with_json=False)
@click.option("--json", is_flag=True, expose_value=False, help="Print JSON, as it always does.")
def classify(workspace: Path) -> None:
    """Say whether finished commands were checks, and how they went.

    Each line of input is a JSON object with `command`, `exit_code` and `output`. Leave `output` out
    if it was not captured. Each gets one line in answer: `kind` is test, build, lint, deploy or null,
    and `result` is pass, fail or unknown. Nothing is stored.

    Example:
      echo '{"command": "tsc", "exit_code": 2}' | pmb-lsp classify
    """
    own = own_checks(settings_for(find_checkout(workspace)))
    all_read = True
    for number, line in enumerate(text_stream(cast(io.BufferedReader, sys.stdin.buffer), "replace"), start=1):
        answer: dict[str, str | None] = {"kind": None, "result": "unknown"}
        try:
            if line.strip() and (check := classifier.classify(*_finished_command(line), own=own)):
                answer = {"kind": check.kind, "result": check.result}
        except InvalidInputError as error:
            answer["error"], all_read = str(error), False
            warn(f"pmb-lsp: line {number}: {error}")
        click.echo(json.dumps(answer))
    sys.exit(0 if all_read else 1)


def _finished_command(line: str) -> tuple[str, int | None, str | None]:
    try:
        fields = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"not JSON: {error}") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("command"), str):
        raise InvalidInputError("expected an object whose `command` is text")
    exit_code, output = fields.get("exit_code"), fields.get("output")
    if exit_code is not None and type(exit_code) is not int:
        raise InvalidInputError("`exit_code` must be a whole number or null")
    if not isinstance(output, str | None):
        raise InvalidInputError("`output` must be text or null")
    return fields["command"], exit_code, output
