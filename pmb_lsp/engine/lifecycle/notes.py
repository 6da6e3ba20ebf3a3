"""Memories as the short, attributed lines that a hook injects."""

from pathlib import PurePath
from typing import NamedTuple

from pmb_lsp.domain.author import ENGINE, is_outsider, is_person
from pmb_lsp.domain.framing import note_line
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS
from pmb_lsp.domain.text import clip
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.service import Located

_NOTE_LENGTH = 500


class Offer(NamedTuple):
    located: Located
    why: str  # for the person
    remark: str = ""  # for the agent
    standing: str = ""  # a trial's verdict


def note_for(offer: Offer, surface_id: int | None = None) -> str:
    memory, stale = offer.located.memory, offer.located.stale
    kind, name = memory.kind.replace("_", " "), memory.author.partition(":")[2]
    if memory.details.get("source") == AUTOWRITE:
        source = f"{kind} from pmb-lsp, which watched {name}"
    elif memory.details.get("from_shared_file"):
        signature = name.removeprefix("team:") or "a person"
        source = f"{kind} from a shared file in the repository, signed {signature}, unverified"
    elif rules_file := memory.details.get("rules_file"):
        source = f"{kind} from the rules file {PurePath(rules_file).name}"
    else:
        source = f"{kind} from {_who(memory.author)}"
    length = _NOTE_LENGTH + len(memory.details.get("heading", ""))  # which must not crowd out its rule
    traits = [
        source,
        f"corrected by {_who(memory.corrected_by)}" if memory.corrected_by else "",
        offer.standing,
        "written after reading the web" if memory.details.get("after_web") else "",
        "" if memory.is_lesson else format_moment(memory.occurred_at)[:10],
        memory.details["status"].replace("_", " ") if memory.kind in GOAL_KINDS else "",
        f"on {memory.anchor}" if memory.anchor else "",
        f"may be outdated: {stale}" if stale else "",
        offer.remark,
        "cut short: recall has the rest" if len(memory.content) > length else "",
        f"surface_id {surface_id}" if surface_id else "",
    ]
    return note_line([each for each in traits if each], clip(memory.content, length))


def _who(author: str) -> str:
    if author == ENGINE:
        return ENGINE
    name = author.partition(":")[2].removeprefix("team:")
    if is_outsider(author):
        return f"a reviewer outside the project, {name}"
    return f"{'a person' if is_person(author) else 'the agent'} {name}".rstrip()


def tokens_in(text: str) -> int:
    """A rough count that needs no tokenizer. By bytes, so that other scripts weigh more, as they do."""
    return len(text.encode(errors="replace")) // 4 + 1
