"""The changes to a checkout's shared lessons that the person has yet to look at, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from pmb_lsp.contract.sentences import trigger_news
from pmb_lsp.domain.author import is_agent, is_me
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import headline, printable
from pmb_lsp.domain.triggers import own_triggers
from pmb_lsp.engine.checkout.agent_writes import last_writer
from pmb_lsp.engine.checkout.request import Request
from pmb_lsp.engine.state.versions import revision_of, version_of
from pmb_lsp.engine.team.commits import Commit, commits_by_name, committed_versions
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT
from pmb_lsp.store.shares import REMOVED, Holding, News

_SHORT_COMMIT = 7
_SUBJECT_LENGTH = 72


class Unseen(NamedTuple):
    lesson: Memory
    holding: Holding
    earlier: Memory | None  # the last version that the person saw


def unseen_change(request: Request, lesson: Memory) -> Unseen | None:
    """Call with the lock."""
    engine = request.engine
    holding = engine.checkouts.holdings(request.checkout.root).get(lesson.id)
    if holding is None or lesson.state != ("live" if holding.version else "archived"):
        return None
    confirmed = [
        each
        for each in engine.tables[lesson.scope].in_effect(lesson)
        if each.action == "confirm" and is_me(each.revised_by)
    ]

    def is_seen(news: News) -> bool:
        since = (each for each in confirmed if each.revised_at >= (news.at or 0))
        return any((version_of(each) if each.state == "live" else REMOVED) == news.version for each in since)

    unseen = {
        each.version: each.earlier for each in engine.records.shared_news.of(lesson.id) if not is_seen(each)
    }
    if (earlier := unseen.pop(holding.version, None)) is None:
        return None
    while unseen.get(earlier, REMOVED) not in (REMOVED, earlier, holding.version):
        earlier = unseen.pop(earlier)
    is_a_change = earlier not in (REMOVED, holding.version)
    return Unseen(lesson, holding, revision_of(earlier, engine.history(lesson)) if is_a_change else None)


def unseen_changes(request: Request) -> dict[str, tuple[Memory, str]]:
    """By id, each lesson with a sentence on what changed, and where. It runs git."""
    with request.engine.locked():
        lessons = filter(None, map(request.catalog.find, request.engine.records.shared_news.memory_ids()))
        changes = [change for each in lessons if (change := unseen_change(request, each))]
    at_head = committed_versions(request.checkout, [each.holding.name for each in changes])
    commits = commits_by_name(request.checkout) if changes else {}
    described = {}
    for change in changes:
        name, version = change.holding
        commit = commits[name][0] if at_head[name] == version and name in commits else None
        described[change.lesson.id] = (change.lesson, printable(_sentence(request, change, commit)))
    return described


def _sentence(request: Request, change: Unseen, commit: Commit | None) -> str:
    lesson, (name, version), earlier = change
    verb = "removed" if version == REMOVED else "added" if earlier is None else "changed"
    if earlier and earlier.content != lesson.content:
        verb = "reworded"
    if commit:
        subject = headline(commit.subject, _SUBJECT_LENGTH)
        where = f"by {headline(commit.author, _SUBJECT_LENGTH)} in {commit.id[:_SHORT_COMMIT]} (“{subject}”)"
    else:
        agent = last_writer(request.engine, request.checkout.root / FOLDER / name)
        agent = agent or (lesson.revised_by if version and is_agent(lesson.revised_by) else None)
        where = f"{f'by {agent} ' if agent else ''}in this checkout, not committed"
    difference = "; ".join(_differences(earlier, lesson)) if earlier else ""
    return f"shared lesson {verb} {where}, in {FOLDER}/{name}{difference and ': '}{difference}"


def _differences(before: Memory, after: Memory) -> Iterator[str]:
    if before.content != after.content:
        texts = (headline(each.content, MAX_TEXT) for each in (before, after))
        yield "it read “{}”, and now reads “{}”".format(*texts)
    old, new = (each.chosen_anchor or "the whole project" for each in (before, after))
    if str(old) != str(new):
        yield f"it was on {old}, and is now on {new}"
    if before.details.get("rule") != after.details.get("rule"):
        yield f"it had {_rule(before)}, and now has {_rule(after)}"
    yield from (f"it now {each}" for each in trigger_news(own_triggers(before), own_triggers(after)))


def _rule(lesson: Memory) -> str:
    if rule := lesson.details.get("rule"):
        return f"the rule {rule['pattern']} in {rule['language'] or 'any language'}"
    return "no rule"
