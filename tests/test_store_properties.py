"""The store against a dictionary, under any order of writes, failures, restarts, backups and restores."""

import copy
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from pmb_lsp.domain.memory import Draft, text_identity
from pmb_lsp.recall.words import terms
from pmb_lsp.store.backups import Backup, erase_from_backups, take_backup
from pmb_lsp.store.database import Database
from pmb_lsp.store.memories import MemoryTable

ENDINGS = st.text("ab '\"%;\\\n\0é字💡", max_size=8)


class Store(RuleBasedStateMachine):
    memories, requests, backups = Bundle("memories"), Bundle("requests"), Bundle("backups")

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.file = self.folder / "home" / "memory.sqlite"
        for name in ("home", "elsewhere"):
            (self.folder / name).mkdir()
        self.histories = {}  # each memory's texts and states
        self.answers = {}  # by the request's key
        self.erased = {}  # the texts that a memory had when it was deleted
        self.count = 0
        self.open()

    def open(self):
        self.table, self.follower = MemoryTable(Database(self.file)), {}

    def teardown(self):
        self.table.database.close()
        shutil.rmtree(self.folder)

    def fresh(self, ending=""):
        self.count += 1
        return f"Note <{self.count}> {ending}"

    def add(self, text):
        return self.table.add(Draft(kind="lesson", content=text, occurred_at=0), "person").id

    @rule(target=memories, ending=ENDINGS)
    def record(self, ending):
        text = self.fresh(ending)
        memory_id = self.table.database.once(None, lambda: self.add(text))
        self.histories[memory_id] = [(text, "live")]
        return memory_id

    @rule(target=requests, memory_id=memories, ending=ENDINGS, state=st.sampled_from(["live", "forgotten"]))
    def revise(self, memory_id, ending, state):
        request = (self.fresh(), memory_id, self.fresh(ending), state)
        self.send(request)
        return request

    @rule(request=requests)
    def send(self, request):
        key, memory_id, text, state = request

        def write():
            self.table.revise(self.table.get(memory_id), "edit", "person", content=text, state=state)
            return self.table.get(memory_id).revision

        if memory_id in self.histories:
            if key not in self.answers:
                self.histories[memory_id].append((text, state))
                self.answers[key] = len(self.histories[memory_id])
            assert self.table.database.once(key, write) == self.answers[key]

    @rule()
    def fail_midway(self):
        with suppress(ZeroDivisionError):
            self.table.database.once(self.fresh(), lambda: [self.add(self.fresh()), 1 / 0])

    @rule(memory_id=memories)
    def delete(self, memory_id):
        if history := self.histories.pop(memory_id, None):
            self.erased[memory_id] = {text for text, _ in history}
            assert erase_from_backups(self.file, {memory_id: self.erased[memory_id]}, terms) == []
            memory = self.table.get(memory_id)
            self.table.database.once(None, lambda: self.table.erase(memory, "deleted", "person"))
            assert self.table.database.empty_log()

    @rule()
    def restart(self):
        self.table.database.close()
        self.open()

    @rule(target=backups, where=st.sampled_from(["home", "elsewhere"]))
    def back_up(self, where):
        return take_backup(self.file, self.folder / where), copy.deepcopy((self.histories, self.answers))

    @rule(target=backups, backup=backups)
    def restore(self, backup):
        file, then = backup
        self.table.database.close()
        kept = Backup(file).restore(self.file, self.folder / "user.sqlite", terms).kept
        replaced, (histories, self.answers) = (self.histories, self.answers), copy.deepcopy(then)
        self.histories = {each: history for each, history in histories.items() if each not in self.erased}
        self.open()
        return kept, replaced

    @invariant()
    def it_holds_what_was_written(self):
        self.follower |= {memory.id: memory for memory in self.table.read_changes()}
        known = {each: memory for each, memory in self.follower.items() if memory.state != "deleted"}
        assert known.keys() == self.histories.keys()
        for memory_id, history in self.histories.items():
            assert [(each.content, each.state) for each in self.table.history(memory_id)] == history
            assert known[memory_id] == self.table.get(memory_id)

    @invariant()
    def a_deleted_text_is_in_no_file_and_is_still_recognised(self):
        stored = b"".join(file.read_bytes() for file in self.file.parent.iterdir()) if self.erased else b""
        for memory_id, texts in self.erased.items():
            for text in texts:
                assert text.encode() not in stored
                assert [each.id for each in self.table.ever_identical(text_identity(text))] == [memory_id]


TestStore = Store.TestCase
TestStore.settings = settings(max_examples=25, stateful_step_count=25)
