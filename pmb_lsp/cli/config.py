"""The `config` command."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pmb_lsp.cli.common import command, report, store_of, warn
from pmb_lsp.cli.secrets import offer_to_redact
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.settings import (
    ADVANCED,
    SETTINGS,
    merged,
    obstacles_in,
    parse_value,
    read_settings,
    require_key,
    write_setting,
)

_OPERANDS = {"list": [], "get": ["KEY"], "set": ["KEY", "VALUE"], "unset": ["KEY"]}


@command()
@click.argument("action", type=click.Choice(list(_OPERANDS)), default="list")
@click.argument("operands", nargs=-1, metavar="[KEY] [VALUE]...")
@click.option("--project", is_flag=True, help="Change it for this repository only.")
def config(action: str, operands: tuple[str, ...], project: bool, workspace: Path) -> None:
    """Show or change settings. They are kept outside the repository.

    Examples:
      pmb-lsp config
      pmb-lsp config set model.enabled false
      pmb-lsp config set prepare.max_lessons 5 --project
      pmb-lsp config set checks.test "./ci/verify" "bazel test" --project
      pmb-lsp config unset model.enabled
    """
    if len(operands[:2] if action == "set" else operands) != len(_OPERANDS[action]):
        raise click.UsageError(f"write it as: pmb-lsp config {' '.join([action, *_OPERANDS[action]])}")
    checkout = find_checkout(workspace)
    store = store_of(checkout)
    files = {"user": store.user_settings, "project": store.settings}
    if action in ("set", "unset"):
        value = parse_value(*operands) if action == "set" else None
        write_setting(files["project" if project else "user"], operands[0], value, checkout)
    if action == "get":
        require_key(operands[0])
    _show(action, operands[:1], files, checkout)
    if action == "set" and operands[0] == "secrets.patterns" and store.user_database.exists():
        offer_to_redact(workspace)


def _show(action: str, keys: tuple[str, ...], files: dict[str, Path], checkout: Checkout) -> None:
    saved = {origin: read_settings(path) for origin, path in files.items()}
    settings = merged(list(saved.values()))
    values = {key: getattr(settings, spec.name) for key, spec in SETTINGS.items()}
    origins = dict.fromkeys(SETTINGS, "default")
    for origin, file in saved.items():
        origins |= dict.fromkeys(file.values, origin)
        for problem in (*file.problems, *obstacles_in(file, checkout)):
            warn(f"Warning: {file.path}: {problem.message}")

    def describe(chosen: dict[str, Any]) -> Iterator[str]:
        for key in sorted(chosen, key=lambda key: key in ADVANCED):
            if action == "list":
                yield "\n# Advanced\n\n" * (key == ADVANCED[0]) + f"# {SETTINGS[key].metadata['meaning']}"
            text = json.dumps(chosen[key], ensure_ascii=False)
            yield _bare(chosen[key]) if action == "get" else f"{key} = {text}  # {origins[key]}"
        if action == "list":
            yield from ("", *(f"# The {origin}'s file: {path}" for origin, path in files.items()))

    report({key: value for key, value in values.items() if key in keys or not keys}, describe)


def _bare(value: object) -> str:
    """For a script to use, so a text has no quotes and a Windows path no doubled backslashes."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
