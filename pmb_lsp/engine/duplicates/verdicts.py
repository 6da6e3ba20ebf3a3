"""What is to become of two memories that are close in meaning."""

from typing import Literal, NamedTuple

from pmb_lsp.domain.author import is_agent, is_person
from pmb_lsp.domain.memory import Memory
from pmb_lsp.engine.memories.permissions import is_a_persons
from pmb_lsp.engine.memories.relatives import are_apart
from pmb_lsp.engine.state.engine import Engine
from pmb_lsp.recall.differences.comparer import Difference, difference
from pmb_lsp.recall.index import conversation_of

# Cosines of centred vectors (vectors/meaning.py), which mean much the same in every model.
MERGES_FROM, QUEUED_FROM = 0.92, 0.80
# A "not" or a number moves a short text far, so texts that agree in all else are looked at further down.
COMPARED_FROM, _OTHER_TERM_FROM = 0.40, 0.70

_FINAL_MARKS = ".!。！"
_COMPARED_KINDS = ("lesson", "failure", "decision", "fact", "preference")
_CONTRADICTIONS = ("negation", "number", "antonym", "order")
_OPEN_TO_JUDGEMENT = ("term", "wording")


class Candidate(NamedTuple):
    memory: Memory
    hold: str  # why only a person may archive it, if so
    rank: tuple[bool, ...]  # the higher survives; in a tie, the older
    is_a_persons: bool = False
    must_survive: bool = False  # not even a person can merge it away


class Verdict(NamedTuple):
    kind: Literal["merge", "revived", "conflict", "duplicate"]
    memory: Memory  # the one that a merge archives
    other: Memory
    cosine: float
    why: str
    for_agent: bool = False


def is_compared(memory: Memory) -> bool:
    """Events recur, goals move on, a keyed fact has its own rule, and a conversation repeats itself."""
    return memory.state == "live" and memory.kind in _COMPARED_KINDS and not conversation_of(memory)


def may_pair(one: Memory, other: Memory) -> bool:
    same_place = (one.scope, one.project, one.parent_id) == (other.scope, other.project, other.parent_id)
    same_place = same_place and one.branch_id == other.branch_id
    return same_place and is_compared(other) and not are_apart(one, other)


def candidate(engine: Engine, memory: Memory) -> Candidate:
    """Call with the lock."""
    table = engine.tables[memory.scope]
    by_a_person = is_a_persons(table, memory)
    shared, has_subfacts = is_shared(engine, memory), memory.kind == "fact" and bool(table.under(memory.id))
    holds = {
        "a person wrote or corrected it": by_a_person,
        "it is shared with the team": shared,
        "it is pinned": memory.pinned,
        "it has subfacts": has_subfacts,
        "it has a rule": "rule" in memory.details,
        "it came from outside": _is_from_outside(memory),
    }
    hold = next((why for why, applies in holds.items() if applies), "")
    rank = (is_person(memory.author), *holds.values(), not memory.details.get("after_web"))
    return Candidate(memory, hold, rank, by_a_person, shared or has_subfacts)


def is_shared(engine: Engine, memory: Memory) -> bool:
    return "from_shared_file" in memory.details or any(engine.checkouts.versions_held(memory.id))


def judge(one: Candidate, other: Candidate, cosine: float, *, may_merge: bool) -> Verdict | None:
    kept, gone = sorted((one, other), key=survives_first)
    differs = difference(gone.memory.content, kept.memory.content)
    if not _is_worth_a_look(differs, cosine):
        return None
    pair = (gone.memory, kept.memory, cosine)
    if _place(gone.memory) != _place(kept.memory):
        if differs is None or cosine >= MERGES_FROM:
            why = f"{differs}, and in their anchors" if differs else "their anchors differ"
            return Verdict("conflict", *pair, why)
        if all(map(_place, pair[:2])):
            return None  # alike, but about different code
        gone = gone._replace(hold="their anchors differ")
    if differs:
        kind: Literal["conflict", "duplicate"] = "duplicate" if differs.kind == "wording" else "conflict"
        return Verdict(kind, *pair, str(differs), differs.kind in _OPEN_TO_JUDGEMENT and not gone.hold)
    gone_kind, kept_kind = gone.memory.kind, kept.memory.kind
    # In a short text, the final mark alone can move the cosine that far.
    is_same_sentence = gone.memory.content.rstrip(_FINAL_MARKS) == kept.memory.content.rstrip(_FINAL_MARKS)
    obstacles = {
        gone.hold: bool(gone.hold),
        f"one is a {gone_kind} and the other a {kept_kind}": gone_kind != kept_kind,
        "it was kept apart from another memory": "apart_from" in gone.memory.details,
        "a person wrote or corrected the other": kept.is_a_persons,
        "the other came from outside": _is_from_outside(kept.memory),
        f"their cosine is under {MERGES_FROM}": cosine < MERGES_FROM and not is_same_sentence,
        "duplicates.merge is off": not may_merge,
    }
    if obstacle := next((why for why, applies in obstacles.items() if applies), None):
        return Verdict("duplicate", *pair, f"they say the same, but {obstacle}", not gone.hold)
    return Verdict("merge", *pair, f"a restatement, with a cosine of {cosine:.2f}")


def survives_first(each: Candidate) -> tuple[list[bool], str]:
    return [not trait for trait in each.rank], each.memory.id


def contradicts(one: str, other: str) -> bool:
    """Plainly: among many other changes, a "not" may be just another way to say it."""
    differs = difference(one, other)
    return differs is not None and differs.is_alone and differs.kind in _CONTRADICTIONS


def _is_worth_a_look(differs: Difference | None, cosine: float) -> bool:
    if differs is None or cosine >= QUEUED_FROM:
        return True
    return differs.is_alone and (differs.kind in _CONTRADICTIONS or cosine >= _OTHER_TERM_FROM)


def _is_from_outside(memory: Memory) -> bool:
    """Then a stranger's commit can take it away again."""
    is_ours = is_agent(memory.author) or is_person(memory.author)
    return not is_ours or not memory.details.keys().isdisjoint(("from_shared_file", "rules_file"))


def _place(memory: Memory) -> str | None:
    """An inferred anchor only follows from the text."""
    return str(memory.anchor) if memory.anchor and not memory.anchor.inferred else None
