"""Stores imported memories, a few at a time. Taking one again changes nothing, so an import can resume."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from pmb_lsp.code.anchors.trail import Sighting
from pmb_lsp.code.rules import with_rule
from pmb_lsp.contract.transfer import Taken
from pmb_lsp.domain.anchor import Anchor
from pmb_lsp.domain.author import is_agent
from pmb_lsp.domain.errors import InvalidInputError, NotFoundError
from pmb_lsp.domain.items import require_portable
from pmb_lsp.domain.memory import Memory, Scope, keyed_body
from pmb_lsp.domain.redaction import redact
from pmb_lsp.engine.agent_writes import last_writer
from pmb_lsp.engine.service import Service
from pmb_lsp.engine.team.mending import mend_shared_files
from pmb_lsp.engine.transfer.edits import decide_edit
from pmb_lsp.engine.transfer.merging import Decision, History, Merging
from pmb_lsp.exchange.records import Record

_AS_THEY_ARE = (
    "state",
    "scope",
    "pinned",
    "importance",
    "revision",
    "wording",
    "action",
    "reason",
    "revised_at",
)

_Batch = list[tuple[Record, History]]


class Taking(Service):
    def take_memories(self, *, records: list[Record], kin: list[str], dry_run: bool) -> list[Taken]:
        """A page that an agent changed is taken as if that agent had imported it."""
        taken: list[Taken] = []
        for agent, group in groupby(records, self._agent_behind):
            taking = replace(self, caller=replace(self.caller, author=agent or self.caller.author))
            answers = taking._take(list(group), kin, dry_run)
            taken += [{**each, "written_by": agent} for each in answers] if agent else answers
        return taken

    def _agent_behind(self, record: Record) -> str | None:
        page = record.get("page")
        if is_agent(self.caller.author) or not (page and (page["edited"] or page["added"])):
            return None
        return last_writer(self.engine, Path(page["path"]))

    def _take(self, records: list[Record], kin: list[str], dry_run: bool) -> list[Taken]:
        exempt = set() if is_agent(self.caller.author) else set(kin)
        taken: dict[str, Taken] = {}
        batch: _Batch = []
        for record in records:
            try:
                batch.append((record, self._history_of(record)))
            except InvalidInputError as error:
                taken[record["id"]] = Taken(outcome="refused", id=record["id"], why=str(error), wordings=[])
        with self.engine.locked():
            if dry_run:
                taken |= {each[0]["id"]: self._decide(exempt, *each)[1] for each in batch}
            else:
                self._store(exempt, batch, taken)
        if not dry_run:
            here = {each["id"]: each for each in taken.values()}
            for memory_id, fault in mend_shared_files(self.engine, self.caller.checkout.root, here).items():
                here[memory_id]["why"] = fault
        return [taken[record["id"]] for record in records]

    def _store(self, kin: set[str], batch: _Batch, taken: dict[str, Taken]) -> None:
        """A scope's file takes only its own writes. Those for the other wait for its turn."""
        engine, decisions = self.engine, []

        def write(scope: Scope) -> None:
            for record, theirs in (each for each in batch if each[0]["scope"] == scope):
                decision, taken[record["id"]] = self._decide(kin, record, theirs)
                decisions.append((record, decision))
                self._apply(decision, scope)

        def finish(scope: Scope) -> None:
            for record, decision in decisions:
                if record["scope"] != scope:
                    self._apply(decision, scope)
                elif record["trail"] and decision.adopted and decision.adopted[-1].is_placed:
                    engine.trails.save(decision.adopted[-1], tuple(map(Sighting.read, record["trail"])))

        for scope in dict.fromkeys(record["scope"] for record, _ in batch):
            engine.commit(None, partial(write, scope), scope)
        if any(record["trail"] or decision.outcome == "updated" for record, decision in decisions):
            for scope in engine.tables:
                engine.commit(None, partial(finish, scope), scope)

    def _apply(self, decision: Decision, scope: Scope) -> None:
        table = self.engine.tables[scope]
        if decision.adopted and (head := decision.adopted[-1]).scope == scope:
            parent = head.parent_id if head.parent_id and table.history(head.parent_id) else None
            table.adopt([replace(each, parent_id=parent) for each in decision.adopted])
        elif decision.adopted and (left := table.history(decision.id)) and left[-1].state != "moved":
            table.erase(left[-1], "moved", self.caller.author)
        for revision in decision.appended:
            if revision.scope == scope:
                table.append(revision)

    def _decide(self, kin: set[str], record: Record, theirs: History) -> tuple[Decision, Taken]:
        is_a_persons_page = "page" in record and record["page"]["added"]
        merging = Merging(self.engine, self.caller.author, () if is_a_persons_page else kin)
        if "page" in record and (ours := merging.history(record["id"])):
            editor = self._credited(record["page"]["revised_by"])
            decision = decide_edit(merging, ours, theirs[-1], editor, is_edited=record["page"]["edited"])
        else:
            decision = merging.decide(theirs)
        # Evidence is of a wording, and goes only to the same words here.
        known = decision.adopted or [*merging.history(decision.id), *decision.appended]
        here = {each.content: each.wording for each in known if each.id == decision.id}
        same = {(each.content, each.wording) for each in known}
        wordings = {
            each.wording: here.get(each.content, 0)
            for each in theirs
            if (each.content, each.wording) not in same
        }
        return decision, Taken(
            outcome=decision.outcome, id=decision.id, why=decision.why, wordings=list(wordings.items())
        )

    def _history_of(self, record: Record) -> History:
        *earlier, head = (self._revision(record, each) for each in (*record["earlier"], record))
        require_portable(head.scope, head.chosen_anchor)
        if "rule" in head.details:
            with_rule(head, head.details["rule"])  # it refuses a pattern that cannot be used
        if "page" in record:
            number = record["page"]["revision"]
            head = replace(head, revision=number, wording=number, anchor=self._marked(head))
        return [*earlier, head]

    def _revision(self, record: Record, fields: Record) -> Memory:
        content, details, at = redact(fields["content"]), fields["details"], record["timestamp"]
        if record["kind"] == "keyed_fact":
            content, keyed = keyed_body(details["subject"], details["attribute"], details["value"])
            details, at = details | keyed, min(at, time.time())  # a future value could never be replaced
        return Memory(
            **{name: record[name] for name in ("id", "kind", "session", "parent_id")},
            **{name: fields[name] for name in _AS_THEY_ARE},
            occurred_at=at,
            content=content,
            details=details,
            anchor=fields["anchor"] and Anchor(**fields["anchor"]),
            author=self._credited(record["author"]),
            revised_by=self._credited(fields["revised_by"]),
        )

    def _credited(self, author: str) -> str:
        """What an agent imports is an agent's word, whatever its file says."""
        return self.caller.author if is_agent(self.caller.author) and not is_agent(author) else author

    def _marked(self, memory: Memory) -> Anchor | None:
        """A page names its code and has no fingerprint. Code that is not there leaves the anchor stale."""
        with self.engine.locked():
            is_new = self.engine.catalog.find(memory.id) is None
        if is_new and memory.anchor and memory.scope == "project":
            with suppress(NotFoundError, InvalidInputError):
                return self._resolve_anchor(str(memory.anchor))
        return memory.anchor
