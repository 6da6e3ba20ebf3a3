"""The command for memories that say nearly the same, or the opposite."""

from pathlib import Path

import click

from pmb_lsp.cli.common import command, engine_api, entry, report, report_change, say
from pmb_lsp.contract.duplicates import Merges, WaitingPairs
from pmb_lsp.domain.text import count
from pmb_lsp.domain.times import format_moment

_TITLES = {"revived": "Brought back?", "conflict": "Possible conflict", "duplicate": "Near-duplicate"}


@command()
@click.option("--merge", nargs=2, metavar="ID INTO", help="Archive the first memory in favour of the second.")
@click.option("--keep", nargs=2, metavar="ID OTHER", help="Keep both, and never pair them again.")
@click.option("--merged", is_flag=True, help="List what was merged instead.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=100, metavar="N", help="List at most N.")
def duplicates(
    merge: tuple[str, str] | None, keep: tuple[str, str] | None, merged: bool, limit: int, workspace: Path
) -> None:
    """List near-duplicates and possible conflicts, or decide on a pair.

    Examples:
      pmb-lsp duplicates
      pmb-lsp duplicates --merge ID INTO
      pmb-lsp duplicates --keep ID OTHER
      pmb-lsp duplicates --merged
    """
    if sum(map(bool, (merge, keep, merged))) > 1:
        raise click.UsageError("give only one of --merge, --keep and --merged")
    pairs = engine_api(workspace).pairs
    if merge:
        report_change(pairs.merge(memory_id=merge[0], into=merge[1]))
    elif keep:
        report_change(pairs.keep_apart(memory_id=keep[0], other=keep[1]))
    elif merged:
        _show_merges(report(pairs.merges(offset=0, limit=limit)))
    else:
        _show_waiting(report(pairs.waiting(offset=0, limit=limit)))


def _show_waiting(waiting: WaitingPairs) -> None:
    for pair in waiting["pairs"]:
        say(f"{_TITLES[pair['kind']]} (cosine {pair['cosine']:.2f}): {pair['why']}")
        say(*entry(pair["memory"]), *entry(pair["other"]), "")
    _say_rest(waiting["total"] - len(waiting["pairs"]))
    if waiting["pairs"]:
        say("Decide with `pmb-lsp duplicates --merge ID INTO`, `--keep ID OTHER`, or `pmb-lsp forget ID`.")
    else:
        say("No pair is waiting.")
    if waiting["notice"]:
        say(waiting["notice"])
    elif unchecked := waiting["unchecked"]:
        say(f"Still to compare: {count(unchecked, 'memory', 'memories')}. `pmb-lsp warmup` waits for that.")


def _show_merges(merges: Merges) -> None:
    for merge in merges["merges"]:
        say(f"{format_moment(merge['at'])}, by {merge['by']}: {merge['why']}")
        say(*entry(merge["memory"]), *entry(merge["into"]), "")
    _say_rest(merges["total"] - len(merges["merges"]))
    say("`pmb-lsp restore ID` undoes a merge." if merges["merges"] else "Nothing has been merged.")


def _say_rest(number: int) -> None:
    if number > 0:
        say(f"And {number:,} more, which a higher --limit shows.")
