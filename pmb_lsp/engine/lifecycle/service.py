"""Takes in the events of agents' hooks, and answers each with what is worth saying then."""

from dataclasses import replace

from pmb_lsp.contract.events import Event, Injection
from pmb_lsp.domain.author import agent
from pmb_lsp.domain.evidence import Run, Turn
from pmb_lsp.domain.framing import without_injections
from pmb_lsp.domain.redaction import redact
from pmb_lsp.domain.text import clip
from pmb_lsp.engine.evidence.concluding import Concluding
from pmb_lsp.engine.evidence.editor_turns import EditorTurns, close_edits
from pmb_lsp.engine.evidence.workbench import UnsurePrompt, Work
from pmb_lsp.engine.history.rules import follow_rules_files
from pmb_lsp.engine.lifecycle.injecting import RESTORE, Injecting
from pmb_lsp.engine.lifecycle.journal import Journal
from pmb_lsp.engine.lifecycle.keeping import Keeping
from pmb_lsp.engine.lifecycle.notes import Offer
from pmb_lsp.engine.lifecycle.offering import Offering
from pmb_lsp.engine.lifecycle.restoring import Restoring
from pmb_lsp.engine.lifecycle.sent_back import join_to_previous
from pmb_lsp.outcomes.trees import leaves_work_stashed

_KEPT_OF_A_COMMAND = 1_000


class Lifecycle(Journal, Offering, Restoring, Injecting, Concluding, Keeping):
    def observe(self, *, event: Event) -> Injection | None:
        caller = replace(
            self.caller, author=agent(event["agent"]), conversation=event["conversation"], rival_turns=()
        )
        return replace(self, caller=caller)._observe(event)

    def _observe(self, event: Event) -> Injection | None:
        with self.engine.locked():
            if self.engine.records.conversations.is_scheduled(event["conversation"], event.get("digest", "")):
                event = {**event, "speaker": "agent"}
        runs = self._runs_of(event)
        is_news, turn = self._log(event, runs)
        if not is_news:
            return None
        if event["kind"] != "start":
            return self._respond(event, turn, runs)
        faults = follow_rules_files(self.engine, self.caller.checkout).notices
        answer = self._respond(event, turn, runs)
        notice = "\n".join(f"pmb-lsp: {fault}" for fault in sorted(faults))
        return {**(answer or Injection(id=0, text="")), "notice": notice} if notice else answer

    def _respond(self, event: Event, turn: Turn | None, runs: list[Run]) -> Injection | None:
        notice = self._settle_speaker(event, turn) if event["kind"] == "stop" and turn else None
        if event["kind"] in ("prompt", "stop", "end"):
            self.conclude_ended_turns()
        if notice:
            return {"id": 0, "text": "", "notice": notice}
        work = self._work_of(event, turn) if turn else None
        paths = self._files(event["cwd"], event.get("paths", []))
        self._take_note(event, work, paths)
        if event["kind"] == "prompt" and turn:
            return self._answer_prompt(event, turn)
        offers = []
        if event["kind"] == "read" and work:  # an edit may come next, and must not outrun it
            work.snapshot.wait()
        if event["kind"] == "edit" and turn and work:
            EditorTurns(self.engine, self.caller.checkout, self._memories_on).note_agents_edit(paths)
            offers = self._report_breaches(event, work, self._only_its_own(turn, paths))
        if not event["room"] or event["kind"] in ("memory_call", "stop", "end"):
            return None
        offers += self._for_files(event["conversation"], paths)
        with self.engine.locked():
            hints = self._for_errors(event["conversation"], runs)
        return self._answer(event, offers, hints)

    def _work_of(self, event: Event, turn: Turn) -> Work | None:
        if turn.ended_at is None:
            return self._work_in(turn.id, turn.started_at)
        with self.engine.locked():
            # A subagent in the background may outlast its turn, which is then judged again.
            if event.get("by_subagent") and (work := self.engine.workbench.turns.get(turn.id)):
                work.is_shared = True
                return work
        return None

    def _settle_speaker(self, event: Event, turn: Turn) -> str | None:
        """At a stop. Returns a notice for the person."""
        with self.engine.locked():
            context = self.engine.workbench.context(turn.conversation)
            unsure, context.unsure_prompt = context.unsure_prompt, None
        if unsure is None or unsure.turn_id != turn.id:
            return None
        if not event.get("sent_back") and event.get("answers", unsure.digest) == unsure.digest:
            return self._keep_correction(turn, unsure.text)
        join_to_previous(self.engine, turn)
        return None

    def _runs_of(self, event: Event) -> list[Run]:
        with self.engine.locked():
            context = self.engine.workbench.context(event["conversation"])
            # After a prompt or an edit, what is in the tree is the work.
            was_stashed = context.has_stashed and event["kind"] not in ("prompt", "edit")
            context.has_stashed = leaves_work_stashed(event.get("command", ""), was_stashed)
        if event["kind"] != "command":
            return []
        finished = event.get("finished", True)
        ran = (event.get("command", ""), event["cwd"], event.get("exit_code"), event.get("output"))
        return self._runs_in(
            *ran, "hook", event["at"], event.get("seconds"), finished=finished, was_stashed=was_stashed
        )

    def _take_note(self, event: Event, work: Work | None, paths: list[str]) -> None:
        with self.engine.locked():
            self.engine.want_model(searching=True)
            context = self.engine.workbench.context(event["conversation"])
            context.in_play.extend(path for path in paths if path not in context.in_play)
            if event["kind"] == "compacted":
                context.offered_fixes.clear()
                context.compacted_at = event["at"]
            if event["kind"] == "memory_call":
                context.calling_since = event["at"]
            if work and event["kind"] == "edit":
                work.edited.update(paths)
                work.concluded = False
                files = (self.caller.checkout.root / path for path in paths)
                self.engine.workbench.touches.extend(
                    (event["at"], event["conversation"], each) for each in files
                )
            if work and event["kind"] == "command":
                work.commands.append(
                    (event["at"], clip(redact(event.get("command", "")), _KEPT_OF_A_COMMAND))
                )

    def _answer_prompt(self, event: Event, turn: Turn) -> Injection | None:
        prompt, injection = without_injections(event.get("prompt", "")), None
        if event["room"] and turn.ended_at is None:
            injection = self._answer(event, self._for_prompt(turn.conversation, prompt, event["cwd"]), [])
        if event.get("speaker") == "agent":
            return injection
        with self.engine.locked():
            close_edits(self.engine, self.caller.checkout)
            if event.get("speaker") and self.engine.records.turns.of(turn.conversation)[0].id != turn.id:
                unsure = UnsurePrompt(turn.id, prompt, event["digest"])
                self.engine.workbench.context(turn.conversation).unsure_prompt = unsure
                return injection
        if notice := self._keep_correction(turn, prompt, event.get("prompt_length", 0)):
            return {**(injection or Injection(id=0, text="")), "notice": notice}
        return injection

    def _answer(self, event: Event, offers: list[Offer], hints: list[str]) -> Injection | None:
        with self.engine.locked():
            is_owed = self.engine.records.conversations.has(event["conversation"], "owed_brief")
        if not is_owed:
            return self._inject(event, event["kind"], offers, hints)
        if brief := self._where_work_stands():
            return self._inject(
                event, f"{event['kind']} and {RESTORE}" if offers else RESTORE, offers + brief, hints
            )
        self.engine.commit(
            None, lambda: self.engine.records.conversations.set(event["conversation"], "owed_brief", False)
        )
        return self._inject(event, event["kind"], offers, hints)

    def _report_breaches(self, event: Event, work: Work, paths: list[str]) -> list[Offer]:
        broken = self._for_breaches(event["conversation"], work, paths)

        def write() -> None:
            for offer, breaches in broken:
                for each in breaches:
                    self.engine.records.surfacings.catch(
                        event["conversation"], offer.located.memory, each.key
                    )

        if broken:
            self.engine.commit(None, write)
        return [offer for offer, _ in broken]
