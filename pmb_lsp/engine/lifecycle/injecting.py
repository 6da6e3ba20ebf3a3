"""Fits what is offered into a hook's reply, and counts it as shown once that has been delivered."""

from collections.abc import Sequence

from pmb_lsp.contract.events import Event, Injection
from pmb_lsp.domain.evidence import ALL_MEMORY
from pmb_lsp.domain.framing import framed
from pmb_lsp.engine.lifecycle.notes import Offer, note_for, tokens_in
from pmb_lsp.engine.serving import Serving
from pmb_lsp.store.conversations import ToldMemory

RESTORE = "restore"
_WIDEST_SURFACE_ID = 10**9


class Injecting(Serving):
    def delivered(self, *, injection_id: int) -> None:
        records = self.engine.records

        def write() -> None:
            if told := records.injections.deliver(injection_id):
                records.conversations.set(told.conversation, "informed")
                if RESTORE in told.channel:
                    records.conversations.set(told.conversation, "owed_brief", False)
                for surface_id in (each["surface_id"] for each in told.memories if each["surface_id"]):
                    records.surfacings.confirm(surface_id)

        self.engine.commit(None, write)

    def _inject(
        self, event: Event, channel: str, offers: Sequence[Offer], hints: Sequence[str] = ()
    ) -> Injection | None:
        """Whole notes only, in order, while they fit. What does not fit is not enrolled in a trial either."""
        conversation, records = event["conversation"], self.engine.records
        tried = self._trial_standings(each.located.memory for each in offers)
        offers = [each._replace(standing=tried.get(each.located.memory.id, "")) for each in offers]
        fitting: list[Offer] = []
        hints = [hint for hint in hints if self._fits(event, [hint])][:1]
        widest = list(hints)
        for offer in offers:
            is_repeat = any(each.located.memory.id == offer.located.memory.id for each in fitting)
            if not is_repeat and self._fits(event, longer := [*widest, note_for(offer, _WIDEST_SURFACE_ID)]):
                fitting, widest = [*fitting, offer], longer

        def write() -> Injection | None:
            handed = self._show(
                conversation, [each.located.memory for each in fitting], channel, pending=True
            )
            given = {
                m.id: each for each in fitting if (m := each.located.memory).id not in handed["withheld"]
            }
            told = [
                ToldMemory(id=key, why=each.why, surface_id=handed["surface_ids"].get(key))
                for key, each in given.items()
            ]
            notes = [note_for(given[each["id"]], each["surface_id"]) for each in told]
            if hints and not any(
                draw.subject == ALL_MEMORY and draw.withheld for draw in records.trials.draws(conversation)
            ):
                notes += hints
            if not notes:
                return None
            text = framed(notes)
            return {
                "id": records.injections.add(
                    conversation, self.caller.author, channel, text, told, delivered=False
                ),
                "text": text,
            }

        return self.engine.commit(None, write, hurry=True) if fitting or hints else None

    def _fits(self, event: Event, notes: list[str]) -> bool:
        text = framed(notes)
        return len(text) <= event["room"] and tokens_in(text) <= self.engine.settings.inject_max_tokens
