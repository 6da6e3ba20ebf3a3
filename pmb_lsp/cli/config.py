"""The `config` command."""

import json
from collections.abc import Mapping
from pathlib import Path

import click

from pmb_lsp.cli.common import command, report, say, shell_author, store_of, wants_json, warn
from pmb_lsp.cli.revisions import offer_to_redact
from pmb_lsp.domain.author import is_agent
from pmb_lsp.workspace import settings
from pmb_lsp.workspace.checkout import Checkout, find_checkout
from pmb_lsp.workspace.registry import StoreFolder
from pmb_lsp.workspace.settings import ADVANCED, PATTERNS, SETTINGS, Value
from pmb_lsp.workspace.settings_shared import SharedSettings, share_setting
from pmb_lsp.workspace.settings_shared_file import FILE

_OPERANDS = {"list": [], "get": ["KEY"], "set": ["KEY", "VALUE"], "unset": ["KEY"]}


@command()
@click.argument("action", type=click.Choice(list(_OPERANDS)), default="list")
@click.argument("operands", nargs=-1, metavar="[KEY] [VALUE]...")
@click.option("--project", is_flag=True, help="Change it for this repository only.")
@click.option("--shared", is_flag=True, help=f"Change it for the team, in {FILE}.")
def config(action: str, operands: tuple[str, ...], project: bool, shared: bool, workspace: Path) -> None:
    """Show or change settings. Yours are kept outside the repository.

    With --shared, checks.* and secrets.patterns go into a file for you to commit.

    Examples:
      pmb-lsp config
      pmb-lsp config set model.enabled false
      pmb-lsp config set prepare.max_lessons 5 --project
      pmb-lsp config set checks.test "./ci/verify" "bazel test" --shared
      pmb-lsp config unset model.enabled
    """
    if len(operands[:2] if action == "set" else operands) != len(_OPERANDS[action]):
        raise click.UsageError(f"write it as: pmb-lsp config {' '.join([action, *_OPERANDS[action]])}")
    if project and shared:
        raise click.UsageError("give only one of --project and --shared")
    checkout = find_checkout(workspace)
    store = store_of(checkout)
    if action in ("set", "unset"):
        value = settings.parse_value(*operands) if action == "set" else None
        if shared:
            _share(store, checkout, operands[0], value)
        else:
            settings.write_setting(
                store.settings if project else store.user_settings, operands[0], value, checkout
            )
    if action == "get":
        settings.require_key(operands[0])
    _show(action, operands[:1], store, checkout)
    if action == "set" and operands[0] == PATTERNS and store.user_database.exists():
        offer_to_redact(workspace)


def _share(store: StoreFolder, checkout: Checkout, key: str, value: Value | None) -> None:
    before = settings.saved_settings(store).secrets_patterns
    entries = value if value is None or isinstance(value, tuple) else (str(value),)
    share_setting(store, checkout.root, key, entries, by_person=not is_agent(shell_author()))
    after = settings.saved_settings(store).secrets_patterns
    for pattern in (each for each in before if each not in after):
        warn(f"This pattern no longer redacts: {pattern}")
    if value is not None:
        warn(f"Commit {FILE}, and your teammates are asked to accept it.")


def _show(action: str, keys: tuple[str, ...], store: StoreFolder, checkout: Checkout) -> None:
    files = {"user": store.user_settings, "project": store.settings}
    own = settings.saved_settings(store)
    shared = SharedSettings.of(checkout.root, own)
    in_effect = shared.under(own)
    values = {key: getattr(in_effect, spec.name) for key, spec in SETTINGS.items() if key in keys or not keys}
    saved = {origin: settings.read_settings(path) for origin, path in files.items()}
    sources = {"shared": shared.in_force} | {origin: file.values for origin, file in saved.items()}
    for warning in [*own.problems, *settings.obstacle_warnings(saved.values(), checkout), *shared.warnings]:
        warn(f"Warning: {warning}")
    report(values)
    for key in sorted(values, key=lambda key: key in ADVANCED):
        if action == "list":
            say("\n# Advanced\n\n" * (key == ADVANCED[0]) + f"# {SETTINGS[key].metadata['meaning']}")
        text, origin = json.dumps(values[key], ensure_ascii=False), _origin_of(key, sources)
        # For a script to use, so a text has no quotes and a Windows path no doubled backslashes.
        bare = values[key] if isinstance(values[key], str) else text
        say(bare if action == "get" else f"{key} = {text}  # {origin}")
        if action == "get" and origin != "default" and not wants_json():
            click.secho(f"# {origin}", err=True, dim=True)
    if action == "list":
        say("", *(f"# The {origin}'s file: {path}" for origin, path in files.items()))
        say(f"# The shared file: {shared.note or FILE}")


def _origin_of(key: str, sources: Mapping[str, Mapping[str, object]]) -> str:
    """The last source wins, but all of them add to the secret patterns."""
    origins = [origin for origin, values in sources.items() if key in values]
    return " + ".join(origins if key == PATTERNS else origins[-1:]) or "default"
