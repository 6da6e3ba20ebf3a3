"""What becomes of a memory that was made elsewhere. Nothing here undoes what a person did here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal, NamedTuple, cast

from pmb_lsp.domain.author import ENGINE, is_agent, is_person
from pmb_lsp.domain.memory import (
    ANNOTATE,
    EVENT_KINDS,
    GOAL_KINDS,
    Memory,
    plain,
    text_identity,
    without_branch,
)
from pmb_lsp.domain.text import printable
from pmb_lsp.domain.times import DAY
from pmb_lsp.domain.triggers import (
    MAX_TRIGGERS,
    TRIGGER_KEYS,
    Triggers,
    absent_from,
    hashable,
    triggers_of,
    with_added,
    with_triggers,
)
from pmb_lsp.engine.memories.revisions import (
    History,
    bare_texts,
    by_a_person,
    history_of,
    is_retired,
    next_revision,
)
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.exchange.vault.reader import FROM_A_VAULT
from pmb_lsp.store.shares import Link

# `kept` leaves a memory here as it is, against the record. `deleted` and `refused` keep a record out.
Outcome = Literal["added", "updated", "unchanged", "kept", "refused", "deleted"]

_DELETED = "it was deleted here"

_FILE_IS_THE_TRUTH = "it is shared, so its file is the truth: edit that, or run `pmb-lsp edit {}`"
_VAULT_EDIT = "edited in the vault"


class Displaced(NamedTuple):
    """A lesson that a shared file gave this store, and which makes way for an imported one."""

    ours: History
    whole: History  # what it becomes
    is_shared: bool = True  # the file is still this lesson's


@dataclass(frozen=True, slots=True)
class Decision:
    outcome: Outcome
    id: str
    why: str | None = None
    adopted: History = ()  # a whole history to store
    appended: Sequence[Memory] = ()  # revisions of memories that are here
    links: Sequence[Link] = ()  # to shared files
    displaced: Displaced | None = None


class Merger:
    """Decides on one record, under the engine's lock. It writes nothing, so it looks each thing up once.

    `kin` are ids from the record's own store, which are neither its duplicates nor its rejections.
    """

    def __init__(self, engine: Engine, importer: str, kin: Collection[str]) -> None:
        self.importer = importer
        self._kin = kin
        self.history = cache(partial(history_of, engine))
        self._identical = cache(engine.ever_identical)

    def decide(self, theirs: History) -> Decision:
        head, ours = theirs[-1], self.history(theirs[-1].id)
        if ours and ours[-1].state == "moved":  # into a file that has since been lost
            ours = []
        if ours and ours[-1].state == "deleted":
            return Decision("deleted", head.id, _DELETED)
        if ours and (is_agent(self.importer) or not _is_placeholder(ours, theirs)):
            return self.continued(ours, theirs)
        if refusal := self._refusal(theirs, is_new=not ours):
            return refusal
        if not ours and (twin := self.duplicate(head)):
            return self._endorsed(twin, theirs) or self._triggered(twin, head)
        if not ours and (bare := self._without_heading(head)):
            return self._with_heading(bare, head)
        whole = self.without_deleted(theirs)
        return self._with_one_value(Decision("updated" if ours else "added", head.id, adopted=whole), whole)

    def continued(self, ours: History, theirs: History) -> Decision:
        """Merges two histories of one memory. Each side may have changed it since they parted."""
        here, places = ours[-1], {(each.revised_at, each.action): n for n, each in enumerate(ours)}
        shared = [n for n, each in enumerate(theirs) if (each.revised_at, each.action) in places]
        new, own = theirs, ours
        if shared:
            last = theirs[shared[-1]]
            new, own = theirs[shared[-1] + 1 :], ours[places[last.revised_at, last.action] + 1 :]
        is_same = _visible_state(here) == _visible_state(theirs[-1])
        if not new or _steps(new) == _steps(own)[: len(new)] or (not shared and is_same):
            return self._with_their_pin(ours, theirs[-1])
        if by_a_person(ours if is_agent(self.importer) else own):
            return Decision("kept", here.id, "a person has changed it here")
        if own and not by_a_person(new) and here.revised_at > new[-1].revised_at:
            if is_same:
                return Decision("unchanged", here.id)
            return Decision("kept", here.id, "it has changed here since")
        if new[-1].content != here.content and (refusal := self._refusal(new, is_new=False)):
            return replace(refusal, outcome="kept", id=here.id)
        added = _numbered_after(ours, self.without_deleted(new))
        whole = [*ours, *added]
        if any(each.scope != here.scope for each in added):
            return self._with_one_value(Decision("updated", here.id, adopted=whole), whole)
        return self._with_one_value(Decision("updated", here.id, appended=added), whole)

    def _with_their_pin(self, ours: History, head: Memory) -> Decision:
        """In pmb-ai a pin is no revision. One that was taken off here stays off."""
        here, may_change = ours[-1], not (is_agent(self.importer) and by_a_person(ours))
        if head.pinned and here.state == "live" and may_change and not any(each.pinned for each in ours):
            pin = next_revision(here, "pin", head.revised_by, pinned=True)
            return Decision("updated", here.id, appended=[pin])
        return Decision("unchanged", here.id)

    def _twins(self, identity: str, memory_id: str) -> list[Memory]:
        return [each for each in self._identical(identity) if each.id != memory_id and each.state != "moved"]

    def was_deleted(self, memory: Memory) -> bool:
        return any(each.state == "deleted" for each in self._twins(text_identity(memory.content), memory.id))

    def without_deleted(self, theirs: History) -> History:
        head = theirs[-1]
        return [each for each in theirs if each.content == head.content or not self.was_deleted(each)]

    def _refusal(self, theirs: History, *, is_new: bool) -> Decision | None:
        head = theirs[-1]
        if self.was_deleted(head):
            return Decision("deleted", head.id, _DELETED)
        if head.state != "live" or (is_new and self.duplicate(head)):
            return None
        for twin in self._twins(head.identity, head.id):
            if twin.id in self._kin or is_retired(twin):
                continue
            past = self.history(twin.id)
            if _rejects(twin, past, head) and (by_a_person(past) or not by_a_person(theirs)):
                return _refused_for(twin)
        return None

    def duplicate(self, head: Memory) -> Memory | None:
        twins = (each for each in self._twins(head.identity, head.id) if each.scope == head.scope)
        return next((each for each in twins if each.id not in self._kin and _repeats(head, each)), None)

    def _without_heading(self, head: Memory) -> Memory | None:
        """The same item of a list, as a version that kept only some headings imported it."""
        if head.details.get("source") != "list" or head.words == head.content:
            return None
        shorter = bare_texts(head.content, head.words)
        for twin in (each for text in shorter for each in self._twins(text_identity(text), head.id)):
            first = self.history(twin.id)[0]
            is_listed = (first.action, first.reason) == ("import", None)
            is_listed = is_listed and twin.details.keys().isdisjoint(("source", "pmb_ai"))
            if twin.state == "deleted" or is_listed:
                return twin
        return None

    def _with_heading(self, bare: Memory, head: Memory) -> Decision:
        if bare.state == "deleted":
            return Decision("deleted", head.id, _DELETED)
        if bare.state != "live" or bare.wording > 1:
            return _refused_for(bare)
        if is_agent(self.importer) and by_a_person(self.history(bare.id)):
            return Decision("kept", bare.id, "a person imported it, so only a person can mend it")
        revision = next_revision(
            bare, "mend", ENGINE, "its heading", content=head.content, details=head.details | bare.details
        )
        return Decision("updated", bare.id, appended=[revision])

    def _endorsed(self, twin: Memory, theirs: History) -> Decision | None:
        """If a person stands behind their copy of an agent's text, the twin here gains that backing."""
        if twin.state != "live" or not by_a_person(theirs) or by_a_person(self.history(twin.id)):
            return None
        head, person = theirs[-1], next(each.revised_by for each in theirs if is_person(each.revised_by))
        details = twin.details | (without_branch(head.details) if twin.kind == head.kind else {})
        details = with_added(details, triggers_of(twin))
        endorsed = next_revision(twin, "repeat", person, pinned=twin.pinned or head.pinned, details=details)
        return Decision("updated", twin.id, appended=[endorsed])

    def _triggered(self, twin: Memory, head: Memory) -> Decision:
        """The twin gains the phrases and commands that it never had, as annotations, which only add."""
        new, past = Triggers(), self.history(twin.id)
        for key in MAX_TRIGGERS:
            had = (entry for each in past for entry in each.details.get(key, []))
            new[key] = absent_from(had, key, head.details.get(key, []))
        details = with_added(twin.details, new, as_annotation=True)
        if twin.state != "live" or details == twin.details:
            return Decision("unchanged", twin.id)
        annotated = next_revision(twin, ANNOTATE, ENGINE, "from an imported copy", details=details)
        return Decision("updated", twin.id, appended=[annotated])

    def _with_one_value(self, decision: Decision, whole: History) -> Decision:
        """Of a keyed fact's values, the latest is the live one."""
        head = whole[-1]
        values = self._twins(head.identity, head.id) if head.kind == "keyed_fact" else []
        rivals = (each for each in values if (each.scope, each.project) == (head.scope, head.project))
        if (live := next((each for each in rivals if each.state == "live"), None)) is None:
            return decision
        is_later, is_a_persons = live.occurred_at <= head.occurred_at, by_a_person(self.history(live.id))
        if is_later and live.id not in self._kin and is_a_persons and not by_a_person(whole):
            return Decision("refused", head.id, f"a person gave its key another value here, in {live.id}")
        if head.state != "live":
            return decision
        past = next_revision(live if is_later else head, "supersede", self.importer, state="superseded")
        return replace(decision, appended=[*decision.appended, past])


def editable(memory: Memory) -> dict[str, Any]:
    """As a page shows it."""
    status = memory.details["status"] if memory.kind in GOAL_KINDS else None
    shown = {"content": printable(memory.content).strip(), "pinned": memory.pinned, "status": status}
    return shown | hashable(triggers_of(memory))


def decide_edit(
    merger: Merger, ours: History, page: Memory, editor: str, *, is_edited: bool, held: Memory | None = None
) -> Decision:
    """Only what differs from the revision that the page showed is an edit.

    `held` is given for a shared lesson: it is that lesson as this checkout has it.
    """
    newest, here = ours[-1], held or ours[-1]
    if here.state == "deleted":
        return Decision("deleted", here.id, _DELETED)
    since = [each for each in ours if each.revision > page.revision]
    shown = ours[max(len(ours) - len(since) - 1, 0)]
    if here.revision != newest.revision:  # the page showed this checkout's version, with the newest pin
        shown, since = replace(shown, pinned=here.pinned), []
    wanted = editable(page).items() - editable(shown).items() - editable(here).items()
    if not (is_edited and wanted):
        return Decision("unchanged", here.id)
    if held and dict(wanted).keys() != {"pinned"}:
        return Decision("kept", here.id, _FILE_IS_THE_TRUTH.format(here.id))
    if why := _obstacle(shown, since, here, page, wanted):
        return Decision("kept", here.id, why)
    if is_agent(merger.importer) and by_a_person(ours):
        return Decision("kept", here.id, "a person wrote or corrected it, so an agent cannot import an edit")
    return merger.continued(ours, [*ours, _edited(newest, page, dict(wanted), editor)])


def _edited(here: Memory, page: Memory, changes: dict[str, Any], editor: str) -> Memory:
    if edits := {key: page.details.get(key, changes[key]) for key in TRIGGER_KEYS if key in changes}:
        changes = {name: value for name, value in changes.items() if name not in edits}
        changes["details"] = with_triggers(here, cast(Triggers, edits))
    if "status" in changes:
        progress = 100 if changes["status"] == "done" else here.details["progress"]
        changes["details"] = here.details | {"status": changes.pop("status"), "progress": progress}
    if "content" in changes and here.kind == "keyed_fact":
        changes["details"] = here.details | {"value": page.details["value"]}
    edited = next_revision(here, "edit", editor, _VAULT_EDIT, **changes)
    if edited.content.rstrip(".").split() != here.content.rstrip(".").split():
        edited = replace(edited, wording=edited.revision)
    return edited


def _refused_for(twin: Memory) -> Decision:
    fate = "corrected" if twin.state == "live" else twin.state
    return Decision("refused", twin.id, f"its text was {fate} here")


def _is_placeholder(ours: History, theirs: History) -> bool:
    """A vault's page gave this memory, and now its real history has come."""
    here, head = ours[-1], theirs[-1]
    is_bare = len(ours) == 1 and here.reason == FROM_A_VAULT != theirs[0].reason
    is_same = (here.scope, here.content) == (head.scope, head.content)
    return is_bare and is_same and here.revision <= head.revision


def _steps(revisions: History) -> list[object]:
    return [(each.action, _visible_state(each)) for each in revisions]


def _visible_state(memory: Memory) -> tuple[object, ...]:
    details = map(memory.details.get, ("status", "progress", "rule", *TRIGGER_KEYS))
    anchor = str(memory.chosen_anchor or "")
    return memory.content, memory.state, memory.scope, memory.pinned, anchor, *details


def _rejects(twin: Memory, past: History, head: Memory) -> bool:
    if head.kind != "keyed_fact":
        return twin.state != "live" or twin.identity != head.identity
    had_it = any(each.content == head.content for each in past)
    return had_it and (twin.state == "forgotten" or twin.content != head.content)


def _repeats(head: Memory, twin: Memory) -> bool:
    if plain(twin.content) != plain(head.content) or head.project not in ("", twin.project):
        return False
    if twin.branch_name not in (None, head.branch_name):
        return False
    if head.kind == "keyed_fact":
        return twin.occurred_at == head.occurred_at or twin.state == head.state == "live"
    if head.kind in EVENT_KINDS and twin.occurred_at // DAY != head.occurred_at // DAY:
        return False
    is_there = head.chosen_anchor is None or str(head.anchor) == str(twin.anchor)
    is_alike = twin.is_lesson == head.is_lesson and head.parent_id in (None, twin.parent_id)
    return is_there and is_alike and twin.state == head.state


def _numbered_after(ours: History, new: History) -> list[Memory]:
    """Their numbers stay where they are free. A wording is the number of the revision that brought it."""
    wordings = {each.content: each.wording for each in ours}
    renamed: dict[int, int] = {}
    numbered = [ours[-1]]
    for each in new:
        last = numbered[-1]
        # Leaving a scope takes a number too, for the empty memory that stays there.
        number = max(each.revision, last.revision + 1 + (each.scope != last.scope))
        wording = number if each.wording == each.revision else wordings.get(each.content, each.wording)
        numbered.append(replace(each, revision=number, wording=renamed.setdefault(each.wording, wording)))
    return numbered[1:]


def _obstacle(
    shown: Memory, since: History, here: Memory, page: Memory, wanted: set[tuple[str, Any]]
) -> str | None:
    if here.state != "live":
        return f"it is {here.state} here"
    if page.kind != here.kind or (here.kind == "keyed_fact" and page.identity != here.identity):
        return "a page cannot change its memory's kind or key"
    was_undone = any(wanted & editable(each).items() for each in since)
    steps = zip([shown, *since], since, strict=False)
    was_reworded = any(new.content != old.content and new.reason != _VAULT_EDIT for old, new in steps)
    if was_undone or (was_reworded and "content" in dict(wanted)):
        return "it has changed here since its page was written"
    return None
