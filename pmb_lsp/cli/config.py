"""The `config` command."""

import json
from pathlib import Path

import click

from pmb_lsp.cli.common import command, report, say, store_of, warn
from pmb_lsp.cli.revisions import offer_to_redact
from pmb_lsp.workspace import settings
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.settings import ADVANCED, SETTINGS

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
        value = settings.parse_value(*operands) if action == "set" else None
        settings.write_setting(files["project" if project else "user"], operands[0], value, checkout)
    if action == "get":
        settings.require_key(operands[0])
    _show(action, operands[:1], files, checkout)
    if action == "set" and operands[0] == "secrets.patterns" and store.user_database.exists():
        offer_to_redact(workspace)


def _show(action: str, keys: tuple[str, ...], files: dict[str, Path], checkout: Checkout) -> None:
    saved = {origin: settings.read_settings(path) for origin, path in files.items()}
    in_effect = settings.merged(list(saved.values()))
    values = {key: getattr(in_effect, spec.name) for key, spec in SETTINGS.items() if key in keys or not keys}
    origins = dict.fromkeys(SETTINGS, "default")
    for origin, file in saved.items():
        origins |= dict.fromkeys(file.values, origin)
        for problem in (*file.problems, *settings.obstacles_in(file, checkout)):
            warn(f"Warning: {file.path}: {problem.message}")
    report(values)
    for key in sorted(values, key=lambda key: key in ADVANCED):
        if action == "list":
            say("\n# Advanced\n\n" * (key == ADVANCED[0]) + f"# {SETTINGS[key].metadata['meaning']}")
        text = json.dumps(values[key], ensure_ascii=False)
        # For a script to use, so a text has no quotes and a Windows path no doubled backslashes.
        bare = values[key] if isinstance(values[key], str) else text
        say(bare if action == "get" else f"{key} = {text}  # {origins[key]}")
    if action == "list":
        say("", *(f"# The {origin}'s file: {path}" for origin, path in files.items()))
