"""Joins an imported lesson with the one that its shared file has already given this store."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from ulid import ULID

from pmb_lsp.domain.author import ENGINE, PERSON, is_agent, is_me, teammate
from pmb_lsp.domain.memory import CHECKOUT, FILE_DETAILS, Details, Memory
from pmb_lsp.engine.memories.revisions import History, next_revision
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.engine.state.versions import (
    follows_its_file,
    joined,
    needs_a_file,
    revision_of,
    version_of,
    while_shared,
)
from pmb_lsp.engine.team.identity import said_by
from pmb_lsp.engine.team.intake import FILE_ACTIONS
from pmb_lsp.engine.transfer.merger import Decision, Displaced, Merger
from pmb_lsp.exchange.records import Record
from pmb_lsp.exchange.shared_files import name_for
from pmb_lsp.store.enforcements import EnforcementTable
from pmb_lsp.store.inbound import hand_over
from pmb_lsp.store.memories import meaning_of
from pmb_lsp.store.shares import Link

_PULL = FILE_ACTIONS[0]
_CHANGEABLE = ("content", "anchor", "pinned", "importance")


class Source(NamedTuple):
    """What an import's source says of itself."""

    ids: Collection[str]
    links: Mapping[str, Sequence[Link]]  # by id, the shared files that each lesson has had
    is_mine: bool  # it is the person's own export or store
    is_a_teammates: bool


def other_signer(
    engine: Engine, records: Sequence[Record], links: Mapping[str, Sequence[Link]], own_name: str
) -> str | None:
    """For a source that names no maker: who signed the files that it shared, unless the person did."""
    names = (link.name for each in records if each["author"] == PERSON for link in links.get(each["id"], ()))
    with engine.locked():
        found = [engine.catalog.find(each) for name in names for each in engine.records.shares.by_name(name)]
    signers = {each.author for each in found if each} - {teammate("")}
    is_own = any(is_me(each) or each.casefold() == teammate(own_name).casefold() for each in signers)
    return min(signers) if signers and own_name and not is_own else None


def counterpart(merger: Merger, engine: Engine, theirs: History, source: Source) -> History:
    """The shared lesson of this store that the record is too, if there is one."""
    shares, memory_id = engine.records.shares, theirs[-1].id
    links = source.links.get(memory_id, ())
    has_an_id = any(link.file_id for link in links)

    def candidates() -> Iterator[str | None]:
        yield from (shares.by_id(link.file_id) for link in links if link.file_id)
        for link in reversed(links):
            yield from shares.by_name(link.name, without_id=has_an_id)
        for identity in dict.fromkeys(each.identity for each in reversed(theirs)) if links else ():
            renamed = (twin.id for twin in engine.tables["project"].ever_identical(identity))
            yield from (each for each in renamed if not (has_an_id and shares.file_ids_of(each)))

    others = (each for each in candidates() if each and each not in source.ids)
    for found in (each for ids in ([memory_id], others) for each in ids if shares.names_of(each)):
        if (ours := merger.history(found)) and ours[-1].scope == "project" and engine.catalog.find(found):
            return ours
    return ()


def decide_shared(merger: Merger, engine: Engine, theirs: History, source: Source) -> Decision:
    """For any record. Only the person's own export can change a shared lesson, or make one of theirs so."""
    head = theirs[-1]
    links = source.links.get(head.id, ()) if _was_shared(theirs) else ()
    ours = counterpart(merger, engine, theirs, source)
    if ours and not source.is_mine and (source.is_a_teammates or ours[-1].id != head.id):
        return Decision("unchanged", ours[-1].id)
    if not source.is_mine:
        decision = merger.decide([*map(_unversioned, theirs)])
        return replace(decision, links=links) if decision.outcome == "added" else decision
    if head.is_lesson and head.scope == "project" and not (ours or links or merger.history(head.id)):
        twin = merger.duplicate(head)
        ours = merger.history(twin.id) if twin and _came_from_a_file(merger.history(twin.id)) else ()
    if ours and head.scope == "project" and not merger.was_deleted(head):
        return _decide_mine(merger, engine, ours, merger.without_deleted(theirs), links)
    decision = merger.decide(theirs)
    is_taken = decision.id == head.id and decision.outcome in ("added", "updated", "unchanged")
    return replace(decision, links=links) if is_taken else decision


def _decide_mine(
    merger: Merger, engine: Engine, ours: History, theirs: History, links: Sequence[Link]
) -> Decision:
    head = theirs[-1]
    is_older = not _came_from_a_file(theirs) or theirs[0].revised_at < ours[0].revised_at
    if not (is_older and _came_from_a_file(ours)):
        return _continued(ours, theirs)
    if ours[-1].id != head.id and (private := merger.history(head.id)):  # from an earlier export
        if (merged := merger.decide(theirs)).outcome not in ("added", "updated", "unchanged"):
            return merged
        theirs = merged.adopted or [*private, *merged.appended]
    if links:
        return _grafted(ours, theirs, links)
    named = {name_for(each.content, head.id) for each in theirs}
    is_same = head.is_lesson and ours[0].content == head.content and head.state == "live"
    if is_same and not named.isdisjoint(engine.records.shares.names_of(ours[-1].id)):
        return _grafted(ours, [*theirs, next_revision(head, "share", PERSON, "after the export")], ())
    return _kept_private(ours, theirs)


def _grafted(ours: History, theirs: History, links: Sequence[Link]) -> Decision:
    """Their history, and then what has happened here."""
    whole = _numbered_past(ours, _replayed(theirs, ours))
    displaced = Displaced(ours, whole)
    return Decision("updated", whole[-1].id, adopted=whole, links=links, displaced=displaced)


def _kept_private(ours: History, theirs: History) -> Decision:
    """A file has the id or the text of a lesson that was never shared, and gets no hold on it by that."""
    head = theirs[-1]
    is_a_persons_lesson = head.is_lesson and not is_agent(head.author)
    says_the_same = is_a_persons_lesson and all(_says_the_same(head, each) for each in ours)
    if says_the_same and head.state == ours[-1].state == "live":
        pins = [next_revision(head, "pin", PERSON, pinned=True)] * (ours[-1].pinned and not head.pinned)
        whole = _numbered_past(ours, [*theirs, *pins])
        return Decision("updated", head.id, adopted=whole, displaced=Displaced(ours, whole, is_shared=False))
    if ours[-1].id != head.id:
        return Decision("added", head.id, adopted=theirs)
    other_id = str(ULID())
    displaced = Displaced(ours, [replace(each, id=other_id) for each in ours])
    return Decision("added", head.id, adopted=_numbered_past(ours, theirs), displaced=displaced)


def _continued(ours: History, theirs: History) -> Decision:
    """What was done there since the two parted, unless the person has done something later here."""
    here, their_steps, added = ours[-1], {*map(_step, theirs)}, _replayed(ours, theirs)[len(ours) :]
    own = [each.revised_at for each in ours if is_me(each.revised_by) and _step(each) not in their_steps]
    if own and any(each.revised_at < max(own) for each in added if not _is_its_files(each)):
        return Decision("kept", here.id, "a person has changed it here")
    return Decision("updated" if added else "unchanged", here.id, appended=added)


def _replayed(base: History, other: History) -> list[Memory]:
    """`base`, with the revisions that only `other` has made again on top of it."""
    whole, known_steps = [*base], {*map(_step, base)}
    for place, each in ((n, each) for n, each in enumerate(other) if _step(each) not in known_steps):
        head, before, following = whole[-1], other[max(place - 1, 0)], other[place + 1 : place + 2]
        if each is before or _is_its_files(each):
            version = version_of(each)
            # A file that names its corrector is read in two revisions, and the second has the credit.
            is_credited_next = any((one.action, version_of(one)) == (_PULL, version) for one in following)
            is_new = version and each.state == "live" and not revision_of(version, whole)
            if not (is_new and follows_its_file(head)) or is_credited_next:
                continue
            after = replace(joined(head, each), action=each.action if each.action in FILE_ACTIONS else _PULL)
            if any(version_of(one) is None and _says_the_same(one, each) for one in while_shared(base)):
                after = replace(after, action=CHECKOUT, revised_by=ENGINE, reason="as its file has it")
                after = replace(after, details=Details(file_seen="") | after.details)
            elif each is before:  # it came with the clone, but is a change since the other history
                after = replace(after, details=_without(after.details, ["file_seen"]))
        elif each.revised_by == ENGINE or not (is_me(each.revised_by) or follows_its_file(head)):
            continue
        else:
            known = (version := version_of(before)) and revision_of(version, whole)
            after = _changed_likewise(joined(head, known or before), before, each)
        whole.append(_as_next(after, whole))
    return whole


def _changed_likewise(lesson: Memory, before: Memory, after: Memory) -> Memory:
    """With what `after` changed of `before`."""
    old, new = dict(before.details), dict(after.details)
    details = {key: value for key, value in lesson.details.items() if key in new or key not in old}
    details |= {key: value for key, value in new.items() if old.get(key) != value}
    if "file_version" not in new:
        details.pop("file_version", None)
    changed = [name for name in _CHANGEABLE if getattr(before, name) != getattr(after, name)]
    names = (*changed, "state", "action", "reason", "revised_by", "revised_at")
    fields: dict[str, Any] = {name: getattr(after, name) for name in names}
    return replace(lesson, **fields, details=cast(Details, details))


def _as_next(revision: Memory, history: History) -> Memory:
    """A text that the lesson has had keeps its evidence, and its credit."""
    head, details = history[-1], revision.details.copy()
    same = [each for each in history if meaning_of(each.content) == meaning_of(revision.content)]
    if same and "from_shared_file" not in same[-1].details:
        details.pop("from_shared_file", None)
    fixed = {name: getattr(head, name) for name in ("id", "kind", "author", "session", "occurred_at")}
    number = head.revision + 1
    return replace(
        revision, **fixed, revision=number, wording=same[-1].wording if same else number, details=details
    )


def _numbered_past(ours: History, whole: History) -> History:
    """Engines go by the highest revision that an id has had."""
    if ours[-1].id != whole[-1].id or whole[-1].revision >= ours[-1].revision:
        return whole
    return [*whole, next_revision(whole[-1], CHECKOUT, ENGINE, "imported", revision=ours[-1].revision)]


def displace(engine: Engine, displaced: Displaced, adopted: History) -> None:
    """In the transaction that has stored `adopted`. The evidence and files here go to the new history."""
    ours, whole, table = displaced.ours, displaced.whole, engine.tables["project"]
    old, new = ours[-1].id, whole[-1].id
    enforcements = EnforcementTable(table.database)
    enforced = enforcements.all().get(old)
    if new != adopted[-1].id:
        table.adopt(whole)
    elif old != new:
        table.erase(ours[-1], "moved", ENGINE)
    latest = {meaning_of(each.content): each for each in whole}
    wordings = {each.wording: latest.get(meaning_of(each.content)) for each in ours}
    hand_over(table.database, ours[-1], whole[-1], wordings)
    if enforced:  # erasing the old history has dropped it, and its wording has another number now
        same = wordings.get(enforced["wording"])
        enforcements.put(new, {**enforced, "wording": same.wording if same else 0})
    heir = new if displaced.is_shared else None
    engine.records.shares.hand_over(old, heir)
    engine.checkouts.hand_over(old, heir)


def _step(revision: Memory) -> tuple[float, str]:
    return revision.revised_at, revision.action


def _came_from_a_file(history: History) -> bool:
    return history[0].action == "record" and "from_shared_file" in history[0].details


def _is_its_files(revision: Memory) -> bool:
    return revision.action in (*FILE_ACTIONS, CHECKOUT)


def _was_shared(history: History) -> bool:
    return bool(while_shared(history)) or any(map(needs_a_file, history))


def _says_the_same(one: Memory, other: Memory) -> bool:
    """Format 7 dropped an anchor that it could not find, so a lesson without one may be the same."""
    old, new = (each.chosen_anchor and each.chosen_anchor.portable for each in (one, other))
    return said_by(one) == said_by(other) and (old in (None, new) or (new or "").startswith(f"{old}::"))


def _unversioned(revision: Memory) -> Memory:
    return replace(revision, details=_without(revision.details, FILE_DETAILS))


def _without(details: Details, keys: Collection[str]) -> Details:
    return cast(Details, {key: value for key, value in details.items() if key not in keys})
