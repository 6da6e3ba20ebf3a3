"""Commands for sharing memory with a team: through git, or over HTTP."""

import socket
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import click

from pmb_lsp.agents import transcript_homes
from pmb_lsp.cli import common
from pmb_lsp.cli.imports import run_import
from pmb_lsp.cli.revisions import change_all, fail_for
from pmb_lsp.contract.transfer import NotShared
from pmb_lsp.daemon.in_process import InProcessEngines
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.rpc.client import Client
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.tokens import Token, Tokens

_FILE = click.Path(exists=True, dir_okay=False)
_NAMED = 20


@common.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--off", is_flag=True, help="Stop sharing them: remove their files.")
@click.option(
    "--from",
    "rules_file",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="Share every rule of this rules file, which is imported first.",
)
def share(ids: tuple[str, ...], off: bool, rules_file: str | None, workspace: Path) -> None:
    """Write lessons into the repository, for teammates to get with a pull.

    With no ID, list the shared lessons, and the files that were skipped.

    Examples:
      pmb-lsp share ID ID && git add .pmb-lsp
      pmb-lsp share --from AGENTS.md
      pmb-lsp share
    """
    if rules_file and (ids or off):
        raise click.UsageError("--from takes no ID and no --off")
    if rules_file:
        _share_from(rules_file, workspace)
    elif ids:
        change_all(workspace, "pmb.share", ids, shared=not off)
    elif off:
        raise click.UsageError("--off needs the ID of a lesson")
    else:
        sharing = common.report(common.engine_api(workspace).team.shared())
        lines = [line for each in sharing["lessons"] for line in common.entry(each, each["file"])]
        common.say(*lines + sharing["problems"] or ["No lesson is shared."])


def _share_from(file: str, workspace: Path) -> None:
    if is_agent(common.shell_author()):
        raise RefusedError("only a person can share a lesson")
    api = common.engine_api(workspace)
    found = api.transfer.find_imports(path=file, homes=transcript_homes(), only_changed=False)
    for source in found["sources"]:
        if source["format"] not in ("rules", "list"):
            raise InvalidInputError(f"{file} is no rules file: it is {found['summary']}")
        source["format"] = "rules"
    if problems := run_import(api.transfer, found)["report"]["problems"]:
        raise InvalidInputError(f"Nothing was shared: {'; '.join(problems)}")
    answer = api.team.share_from(files=[*dict.fromkeys([file, *(each["path"] for each in found["sources"])])])
    common.report(answer, answer["done"])
    if left := answer["not_shared"]:
        common.say("Not shared, so keep these lines:", *map(_place_of, left[:_NAMED]))
        common.say(*[f"  and {len(left) - _NAMED:,} more, which --json lists"] if left[_NAMED:] else [])
    if (answer["changed"] or answer["unchanged"]) and not answer["failed"]:
        common.say(
            f"{Path(file).name} is as it was. Commit .pmb-lsp, and you may delete the shared rules from it.",
            "From now on edit them in .pmb-lsp/lessons: they no longer follow its lines.",
            "For agents without pmb-lsp, `pmb-lsp export --format rules --out FILE` writes them back.",
        )
    if undo := answer["undo"]:
        common.say(f"To undo: pmb-lsp undo {undo['argument']['id']}")
    fail_for(answer["failed"])


def _place_of(left: NotShared) -> str:
    lines = "-".join(map(str, dict.fromkeys((left["first_line"], left["last_line"]))))
    return common.one_line(f"{left['path']}:{lines} ({left['why']}) {left['text']}")


@common.command()
@click.argument("action", type=click.Choice(["list", "add", "revoke"]), default="list")
@click.argument("name", required=False)
@click.option("--write", is_flag=True, help="Let it record and forget, too.")
@click.option("--shared-only", is_flag=True, help="Let it read only the shared lessons.")
def token(action: str, name: str | None, write: bool, shared_only: bool, workspace: Path) -> None:
    """Add, list or revoke the tokens that `host` accepts.

    A token is shown once. What is written with it has its name as the author.

    Examples:
      pmb-lsp token add build-server --write
      pmb-lsp token revoke build-server
    """
    if (action == "list") != (name is None):
        raise click.UsageError("write it as: pmb-lsp token, or pmb-lsp token add|revoke NAME")
    if write and shared_only:
        raise click.UsageError("a token that is held to shared lessons cannot have --write")
    tokens = _tokens(workspace)
    if name and action == "add":
        secret = tokens.add(name, can_write=write, shared_only=shared_only)
        common.report({"name": name, "can_write": write, "token": secret}, secret)
        return
    if name:
        tokens.revoke(name)
    lines = [f"{each.name}  {_rights(each)}" for each in tokens.all()]
    lines = [f"Revoked {name}."] if name else lines or ["There are no tokens."]
    common.report([each._asdict() for each in tokens.all()], *lines)


@common.command(with_json=False)
@click.option("--bind", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen.")
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=8766, show_default=True, help="0 takes a free one."
)
@click.option("--tls-cert", type=_FILE, help="A certificate chain in PEM, to serve HTTPS.")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is another file.")
def host(bind: str, port: int, tls_cert: str | None, tls_key: str | None, workspace: Path) -> None:
    """Serve this project's memory to teammates' agents, as MCP over HTTP.

    Example:
      pmb-lsp host --bind 0.0.0.0 --tls-cert chain.pem --tls-key key.pem
    """
    if not (tokens := _tokens(workspace)).all():
        raise InvalidInputError("there is no token, so nobody could connect; run `pmb-lsp token add NAME`")
    import uvicorn

    from pmb_lsp.mcp.http import application

    checkout = find_checkout(workspace)
    connector_of = partial(common.connector_for, checkout, engines=InProcessEngines())
    app = application(tokens, lambda author: Client(lambda: connector_of(author).connect("api")))
    config = uvicorn.Config(app, log_config=None, ws="none", ssl_certfile=tls_cert, ssl_keyfile=tls_key)
    config.load()
    listener = socket.create_server((bind, port), family=socket.AF_INET6 if ":" in bind else socket.AF_INET)
    address, port = listener.getsockname()[:2]
    if not (tls_cert or ip_address(address).is_loopback):
        common.warn("Without TLS, tokens and memories cross the network in the clear.")
    name = f"[{bind}]" if ":" in bind else bind
    click.echo(f"Serving {'https' if tls_cert else 'http'}://{name}:{port}/mcp")
    uvicorn.Server(config).run([listener])


def _rights(token: Token) -> str:
    return "read and write" if token.can_write else "read shared lessons" if token.shared_only else "read"


def _tokens(workspace: Path) -> Tokens:
    if is_agent(common.shell_author()):
        raise RefusedError("only a person can open the memory to others")
    return Tokens(common.store_of(find_checkout(workspace)))
