"""Words memories for a hook's reply as short, attributed lines, and counts what that costs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from pmb_lsp.contract.sentences import on_branch
from pmb_lsp.domain.author import ENGINE, is_outsider, is_person
from pmb_lsp.domain.framing import list_head, list_line, list_place, note_line
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS, Memory
from pmb_lsp.domain.text import clip
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.checkout.request import Located

BYTES_PER_TOKEN = 4  # a rough count that needs no tokenizer; other scripts weigh more, as they do

_NOTE_LENGTH, _PERSONS_NOTE_BYTES = 500, 2_000
_WIDEST_SURFACE_ID = 10**6


class Offer(NamedTuple):
    located: Located
    why: str  # for the person
    remark: str = ""  # for the agent
    verdict: str = ""  # of a trial

    @property
    def memory(self) -> Memory:
        return self.located.memory


def notes_for(offers: Sequence[Offer], surface_ids: Mapping[str, int]) -> list[str]:
    """Lessons of one source share a label, and those on one place a heading, unless there is more to say."""
    plain = {m.id for each in offers if (m := each.memory).id in surface_ids and not _remarks(each)}
    sizes = Counter(_source(each.memory) for each in offers if each.memory.id in plain)
    groups: dict[str, list[Offer]] = {}
    for each in offers:
        is_listed = each.memory.id in plain and sizes[_source(each.memory)] > 1
        groups.setdefault(_source(each.memory) if is_listed else each.memory.id, []).append(each)
    return [
        line
        for first, *others in groups.values()
        for line in (
            _listed([first, *others], surface_ids)
            if others
            else [_alone(first, surface_ids.get(first.memory.id))]
        )
    ]


class Fitting:
    """The offers that have fitted so far."""

    def __init__(self) -> None:
        self.offers: list[Offer] = []
        self._at_most = 0

    def add(self, offer: Offer, room: float) -> bool:
        # A note is longest alone, so only near the limit must the whole list be worded again.
        size = self._at_most + size_of([offer])
        if size > room and (size := size_of([*self.offers, offer])) > room:
            return False
        self.offers.append(offer)
        self._at_most = size
        return True


def own_note(text: str) -> str:
    return note_line(["note from pmb-lsp"], text)


def size_of(offers: Sequence[Offer]) -> int:
    """In bytes, before the lessons have their surface ids."""
    ids = {each.memory.id: _WIDEST_SURFACE_ID for each in offers if each.memory.is_lesson}
    return sum(len(line.encode(errors="replace")) + 1 for line in notes_for(offers, ids))


def _listed(offers: Sequence[Offer], surface_ids: Mapping[str, int]) -> Iterator[str]:
    yield list_head(f"lessons from {_source(offers[0].memory)}")
    by_place: dict[str, list[Memory]] = {"": []}
    for each in offers:
        by_place.setdefault(str(each.memory.chosen_anchor or ""), []).append(each.memory)
    for place, lessons in by_place.items():
        if place:
            yield list_place(place)
        yield from (list_line(surface_ids[each.id], each.content) for each in lessons)


def _alone(offer: Offer, surface_id: int | None) -> str:
    memory = offer.memory
    traits = [
        f"{memory.kind.replace('_', ' ')} from {_source(memory)}",
        "" if memory.is_lesson else format_moment(memory.occurred_at)[:10],
        memory.details["status"].replace("_", " ") if memory.kind in GOAL_KINDS else "",
        f"on {memory.anchor}" if memory.chosen_anchor else "",
        on_branch(memory.branch_name),
        *_remarks(offer),
        f"surface_id {surface_id}" if surface_id else "",
    ]
    return note_line([each for each in traits if each], clip(memory.content, _length(memory)))


def _source(memory: Memory) -> str:
    name = memory.author.partition(":")[2]
    if memory.details.get("source") == AUTOWRITE:
        source = f"pmb-lsp, which watched {name}"
    elif memory.details.get("from_shared_file"):
        signature = name.removeprefix("team:") or "a person"
        source = f"a shared file in the repository, signed {signature}, unverified"
    elif rules_file := memory.details.get("rules_file"):
        source = f"the rules file {PurePath(rules_file).name}"
    else:
        source = _who(memory.author)
    return f"{source}, corrected by {_who(memory.corrected_by)}" if memory.corrected_by else source


def _remarks(offer: Offer) -> list[str]:
    memory, stale = offer.memory, offer.located.stale
    remarks = [
        offer.verdict,
        "written after reading the web" if memory.details.get("after_web") else "",
        f"may be outdated: {stale}" if stale else "",
        offer.remark,
        "cut short: recall has the rest" if len(memory.content) > _length(memory) else "",
    ]
    return [each for each in remarks if each]


def _length(memory: Memory) -> int:
    if memory.is_told_whole:
        return len(memory.content)
    is_a_rule = memory.is_lesson and is_person(memory.corrected_by or memory.author)
    # In bytes, so that in any script it fits the default budgets.
    whole = len(memory.content.encode(errors="replace")[:_PERSONS_NOTE_BYTES].decode(errors="ignore"))
    # A heading must not crowd out its rule.
    return max(whole * is_a_rule, _NOTE_LENGTH) + len(memory.details.get("heading", ""))


def _who(author: str) -> str:
    if author == ENGINE:
        return ENGINE
    name = author.partition(":")[2].removeprefix("team:")
    if is_outsider(author):
        return f"a reviewer outside the project, {name}"
    return f"{'a person' if is_person(author) else 'the agent'} {name}".rstrip()
