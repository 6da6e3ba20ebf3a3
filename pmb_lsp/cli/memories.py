"""Commands that list, show and search memories, and show what agents were told."""

import textwrap
import time
from pathlib import Path
from typing import get_args

import click

from pmb_lsp.cli.common import (
    command,
    engine_api,
    entry,
    id_argument,
    one_line,
    report,
    say,
    wants_json,
    warn,
)
from pmb_lsp.contract.sentences import on_branch, revision_news, rule_lines, trigger_lines
from pmb_lsp.contract.views import ListedMemory, MemoryView
from pmb_lsp.domain.memory import Kind
from pmb_lsp.domain.times import format_moment
from pmb_lsp.domain.triggers import TRIGGER_KEYS
from pmb_lsp.workspace.checkout import find_checkout
from pmb_lsp.workspace.settings_shared_file import FILE, read_shared_file

_KINDS = click.Choice(get_args(Kind))
_WEAK_MATCH = 0.1
_MODEL_SECONDS = 10
_AT_HAND = ("loading", "ready")
_SIGNALS = {"bm25": "words", "vector": "meaning", "graph": "links"}


@command("list")
@click.option("--kind", type=_KINDS, metavar="KIND", help="Only this kind, such as lesson.")
@click.option("--forgotten", is_flag=True, help="List what was forgotten instead.")
def list_memories(kind: str | None, forgotten: bool, workspace: Path) -> None:
    """List every live memory, newest first.

    Examples:
      pmb-lsp list --kind lesson
      pmb-lsp list --forgotten
    """
    memories = report(engine_api(workspace).browsing.memories(kind=kind, forgotten=forgotten))
    for memory in () if wants_json() else memories:  # there may be very many
        say(*entry(memory, *_remarks(memory)))
        say(*[one_line(f"Rule: {memory['rule_text']}")] if memory["rule_text"] else [])
    if not memories:
        say("None." if kind or forgotten else "No memories yet. Add one with `pmb-lsp remember`.")


@command()
@id_argument
def show(memory_id: str, workspace: Path) -> None:
    """Show one memory in full, with its evidence and the talk that it came from.

    Example:
      pmb-lsp show ID
    """
    api = engine_api(workspace)
    memory, said = api.browsing.show(memory_id=memory_id), api.transcripts.origin(memory_id=memory_id)
    merged = [each["memory"] for each in api.pairs.merged_into(memory_id=memory_id)]
    about = {name: value for name, value in memory.items() if name != "actions"}  # they are for editors
    report({**about, "origin": said, "merged": merged})
    say(entry(memory, *_remarks(memory))[0], "", memory["content"], "")
    say(f"From {_source(memory)}. Revision {memory['revision']}.")
    for name, value in memory["details"].items():
        if value is not None and name not in (*TRIGGER_KEYS, "annotated", "rule"):
            say(f"{name}: {value}")
    say(*rule_lines(memory))
    say(*(f"{label}: {' · '.join(entries)}" for label, entries in trigger_lines(memory)))
    if memory["stale"]:
        say(f"Stale: {memory['stale']}.")
    say(*memory["evidence"])
    if subfacts := memory["subfacts"]:
        say("\nIts subfacts:", *(line for each in subfacts for line in entry(each)))
    for each in merged:
        say("\nMerged into it:", *entry(each, _source(each)))
    if said:
        say(f"\nAround then, in {said['agent']}:", _indented("  │ ", said["text"]))


@command()
@id_argument
def history(memory_id: str, workspace: Path) -> None:
    """Show every revision of a memory.

    Example:
      pmb-lsp history ID
    """
    revisions = report(engine_api(workspace).browsing.history(memory_id=memory_id))
    has_several_values = len({each["id"] for each in revisions}) > 1
    for each, news in zip(revisions, revision_news(revisions), strict=True):
        if has_several_values and each["revision"] == 1:
            say(f"The value {each['id']}:")
        when, reason = format_moment(each["revised_at"]), f": {each['reason']}" if each["reason"] else ""
        say(f"{each['revision']}. {when}  {each['action']} by {each['revised_by']}{reason}")
        say(_indented("   ", each["content"]), *([f"   ({news})"] if news else []))


@command()
def review(workspace: Path) -> None:
    """List what deserves a look.

    That is what hurt in a trial or comes with fewer passes, what is often ignored or stale, what conflicts
    with another memory or nearly repeats it, what is often followed and could be pinned, and what agents
    wrote in the last week.

    Example:
      pmb-lsp review
    """
    api, shared = engine_api(workspace), read_shared_file(find_checkout(workspace).root)
    for problem in shared.problems if shared.version is None else ():  # then it has no row to name them
        warn(f"Warning: {FILE}: {problem}")
    entries = report(api.browsing.review())
    for each in entries:
        say(*entry(each), *(f"  ! {reason}" for reason in each["reasons"]))
        say(f"  → {' · '.join(action['label'].lower() for action in each['actions'])}")
    say(
        "\nAct on one with `pmb-lsp confirm` (still true, seen, or decline), `edit`, `accept`, `pin`, "
        "`trial`, `forget`, `restore` or `duplicates`. `undo` takes it back."
        if entries
        else "Nothing needs a look."
    )


def _indented(margin: str, text: str) -> str:
    return margin + text.replace("\n", f"\n{margin}")


def _source(memory: MemoryView) -> str:
    conversation = f", in conversation {memory['session']}" if memory["session"] else ""
    return format_moment(memory["timestamp"]) + conversation


def _remarks(memory: ListedMemory) -> list[object]:
    return [memory["enforced"] and "enforced", _whereabouts(memory)]


def _whereabouts(memory: ListedMemory) -> str | None:
    if memory["branch"] and memory["elsewhere"]:  # its entry names the branch
        return None
    return "on another branch" if memory["elsewhere"] else memory["stale"] and "stale"


@command()
@click.argument("query")
@click.option(
    "--top-k", "-k", type=click.IntRange(1, 100), default=5, show_default=True, help="How many results."
)
@click.option("--explain", is_flag=True, help="Say why each result is there.")
@click.option("--as-of", metavar="TIME", help="Search memory as it was then, such as 2026-03-01.")
@click.option("--kind", type=_KINDS, help="Only this kind.")
def recall(
    query: str, top_k: int, explain: bool, as_of: str | None, kind: str | None, workspace: Path
) -> None:
    """Search memory by words and by meaning, in any language.

    Example:
      pmb-lsp recall "how do we round prices" -k 3
    """
    api = engine_api(workspace)
    recalled = api.search.recall(query=query, top_k=top_k, as_of=as_of, kind=kind)
    # A person would rather wait a moment for a cached model than get half an answer.
    until = time.monotonic() + _MODEL_SECONDS
    while not recalled["semantic"] and time.monotonic() < until and api.admin.status()["model"] in _AT_HAND:
        time.sleep(0.1)
        recalled = api.search.recall(query=query, top_k=top_k, as_of=as_of, kind=kind)
    matches = [result for result in report(recalled)["results"] if result["score"] > 0]
    for result in matches:
        traits = (
            result["event_type"],
            result.get("standing"),
            on_branch(result.get("branch")),
            f"score {result['score']:.2f}",
        )
        say(f"{result['ulid']}  {' · '.join(filter(None, traits))}", one_line(result["content"]))
        if explain:
            shares = (f"{_SIGNALS[name]} {share:.0%}" for name, share in result["signals"].items() if share)
            say(f"    why: {result['why']}")
            say(f"    score from {', '.join(shares)}; {result['confidence']:.0%} likely to be on the subject")
    if not matches:
        say("Nothing matches.")
    elif recalled["confidence"] < _WEAK_MATCH:
        say("None of these is a close match.")
    if explain and recalled.get("reranked"):
        say("The cross-encoder reordered these.")
    if (notice := recalled.get("notice")) and not wants_json():
        warn(notice)


@command()
@click.argument("query")
def search_history(query: str, workspace: Path) -> None:
    """Search past conversations and the repository's Markdown.

    Conversations are those that `pmb-lsp import` has read.

    Example:
      pmb-lsp search-history "why did we drop redis"
    """
    passages = engine_api(workspace).transcripts.search_history(query=query)
    report({"results": passages})
    for passage in passages:
        if "line" in passage:
            say(f"{passage['path']}:{passage['line']}")
        else:
            when = format_moment(passage["timestamp"])
            say(f"{when} · {passage['speaker']} · {passage['agent']} {passage['conversation']}")
        words = " ".join(passage["content"].split())
        say(textwrap.fill(words, 100, initial_indent="  ", subsequent_indent="  "))
    if not passages:
        say("Nothing matches.")


@command()
def handoff(workspace: Path) -> None:
    """Print where work stands, for pasting into any chat.

    As a hook tells a new conversation: blockers, where work stopped, open goals and recent decisions.

    Example:
      pmb-lsp handoff
    """
    text = engine_api(workspace).briefing.handoff()
    report({"text": text}, text or "There are no open goals, and nothing recent to hand over.")


@command()
@click.option("--limit", "-n", type=click.IntRange(1, 200), default=5, show_default=True, help="How many.")
@click.option("--turn", type=int, help="With ID: only the turn that has this number.")
@click.argument("memory_id", metavar="[ID]", required=False)
def told(memory_id: str | None, turn: int | None, limit: int, workspace: Path) -> None:
    """Show the exact text that agents were last given, and why.

    With a lesson's ID, say for each of the last turns why that lesson was told, or was not.

    Example:
      pmb-lsp told -n 1
    """
    if memory_id:
        reasons = report(engine_api(workspace).browsing.why(memory_id=memory_id, turn=turn, limit=limit))
        for reason in reversed(reasons["turns"]):
            verdict = "told" if reason["told"] else "not told"
            say(f"{format_moment(reason['at'])}  {reason['agent']} · turn {reason['turn']} · {verdict}")
            say(f"  {reason['why']}")
        say(*[] if reasons["turns"] else ["No agent has had a turn here yet."])
        return
    if turn is not None:
        raise click.UsageError("--turn needs a lesson's ID")
    injections = report(engine_api(workspace).browsing.told(limit=limit))
    for each in reversed(injections):
        who = f"a subagent of {each['agent']}" if each["subagent"] else each["agent"]
        say(f"{format_moment(each['at'])}  {who} · {each['channel']} · {each['conversation']}")
        say(_indented("  │ ", each["text"]))
        for lesson in each["lessons"]:
            follow = f" · {lesson['follow']} ({lesson['follow_source']})" if lesson["follow"] else ""
            standing = f"{lesson['standing']} · " if lesson["standing"] else ""
            say(f"  {lesson['id']}  {standing}{lesson['why']}{follow.replace('_', ' ')}")
        say("")
    advice = "Correct one with `pmb-lsp edit` or `forget`. `pmb-lsp told ID` says why a lesson was not told."
    say(advice if injections else "No agent has been told anything yet.")
