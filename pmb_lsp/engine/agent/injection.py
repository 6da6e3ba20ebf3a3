"""Fits memories into a hook's reply as short, attributed lines, and counts them as shown on delivery."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from pmb_lsp.agents.events import Event, Injection
from pmb_lsp.domain.author import ENGINE, is_outsider, is_person
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.framing import framed, note_line
from pmb_lsp.domain.memory import AUTOWRITE, GOAL_KINDS
from pmb_lsp.domain.text import clip
from pmb_lsp.domain.times import format_moment
from pmb_lsp.engine.agent.delivery import record_surfacings
from pmb_lsp.engine.checkout.request import Located, Request
from pmb_lsp.store.conversations import ToldMemory

RESTORE = "restore"
_WIDEST_SURFACE_ID = 10**9

_NOTE_LENGTH = 500


class Offer(NamedTuple):
    located: Located
    why: str  # for the person
    remark: str = ""  # for the agent
    standing: str = ""  # a trial's verdict


def delivered(request: Request, injection_id: int) -> None:
    records = request.engine.records

    def write() -> None:
        if told := records.injections.deliver(injection_id):
            records.conversations.set(told.conversation, "informed")
            if RESTORE in told.channel:
                records.conversations.set(told.conversation, "owed_brief", False)
            for surface_id in (each["surface_id"] for each in told.memories if each["surface_id"]):
                records.surfacings.confirm(surface_id)

    request.engine.commit(None, write)


def inject(
    request: Request, event: Event, channel: str, offers: Sequence[Offer], hints: Sequence[str] = ()
) -> Injection | None:
    """Whole notes only, in order, while they fit. What does not fit is not enrolled in a trial either."""
    conversation, records = event["conversation"], request.engine.records
    tried = request.trial_standings(each.located.memory for each in offers)
    offers = [each._replace(standing=tried.get(each.located.memory.id, "")) for each in offers]
    fitting: list[Offer] = []
    hints = [hint for hint in hints if _fits(request, event, [hint])][:1]
    widest = list(hints)
    for offer in offers:
        is_repeat = any(each.located.memory.id == offer.located.memory.id for each in fitting)
        if not is_repeat and _fits(request, event, longer := [*widest, note_for(offer, _WIDEST_SURFACE_ID)]):
            fitting, widest = [*fitting, offer], longer

    def write() -> Injection | None:
        memories = [each.located.memory for each in fitting]
        handed = record_surfacings(request, conversation, memories, channel, pending=True)
        given = {m.id: each for each in fitting if (m := each.located.memory).id not in handed["withheld"]}
        surface_ids = handed["surface_ids"]
        told = [ToldMemory(id=key, why=given[key].why, surface_id=surface_ids.get(key)) for key in given]
        notes = [note_for(given[each["id"]], each["surface_id"]) for each in told]
        draws = records.trials.draws(conversation) if hints else []
        if not any(draw.subject == ALL_MEMORY and draw.withheld for draw in draws):
            notes += hints
        if not notes:
            return None
        text = framed(notes)
        row_id = records.injections.add(conversation, request.author, channel, text, told, delivered=False)
        return {"id": row_id, "text": text}

    return request.engine.commit(None, write, durable=False) if fitting or hints else None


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


def _fits(request: Request, event: Event, notes: list[str]) -> bool:
    text = framed(notes)
    return len(text) <= event["room"] and _tokens_in(text) <= request.engine.settings.inject_max_tokens


def _who(author: str) -> str:
    if author == ENGINE:
        return ENGINE
    name = author.partition(":")[2].removeprefix("team:")
    if is_outsider(author):
        return f"a reviewer outside the project, {name}"
    return f"{'a person' if is_person(author) else 'the agent'} {name}".rstrip()


def _tokens_in(text: str) -> int:
    """A rough count that needs no tokenizer. By bytes, so that other scripts weigh more, as they do."""
    return len(text.encode(errors="replace")) // 4 + 1
