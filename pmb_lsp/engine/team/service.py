"""Sharing lessons through files in the repository. Only a person's own act writes or removes one."""

import os

from pmb_lsp.domain.author import is_agent, is_teammate
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.engine.team.following import Following
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, SharedLesson
from pmb_lsp.rpc.team import SharedView, Sharing
from pmb_lsp.store.shares import Share
from pmb_lsp.workspace.checkout import git
from pmb_lsp.workspace.files import write_atomically


class Team(Following):
    def share(self, *, memory_id: str, shared: bool) -> SharedView:
        if is_agent(self.caller.author):
            raise RefusedError("only a person can share a lesson, or stop sharing it")
        engine = self.engine
        with engine.locked():
            memory = engine.catalog.get(memory_id)
            name = engine.records.shares.name_of(memory.id) or shared_files.name_for(
                memory.content, memory.id
            )
        if not shared:
            self._remove(name)
        elif not memory.is_lesson or (memory.state, memory.scope) != ("live", "project"):
            raise InvalidInputError(f"{memory.id} cannot be shared: only a live lesson of this project can")
        else:
            self._write(memory, name)
            # From now on it has a person's backing, so no agent can change it.
            engine.commit(
                None,
                lambda: engine.tables["project"].revise(
                    engine.catalog.get(memory.id), "share", self.caller.author
                ),
            )
        with engine.locked():
            return self._view(engine.catalog.get(memory.id), name)

    def shared(self) -> Sharing:
        with self.engine.workbench.sharing:
            problems = self._take_in()
        with self.engine.locked():
            linked = (
                (self.engine.catalog.find(each.memory_id), each)
                for each in self.engine.records.shares.all().values()
            )
            return {
                "lessons": [self._view(m, each.name) for m, each in linked if m and each.digests],
                "problems": problems,
            }

    def hidden(self, *, ids: list[str]) -> list[str]:
        with self.engine.locked():
            return [
                each
                for each in ids
                if (memory := self.engine.catalog.find(each)) and not self._is_visible(memory)
            ]

    def pass_on(self, before: Memory) -> None:
        """Keep its file in step with a person's change. Forgetting a teammate's lesson is private."""
        with self.engine.locked():
            name, after = self.engine.records.shares.name_of(before.id), self.engine.catalog.find(before.id)
        if name is None or is_agent(self.caller.author):
            return
        if after is None or after.state != "live":
            if not is_teammate(before.author):
                self._remove(name)
        elif _what_is_shared(before) != _what_is_shared(after):
            self._write(after, name)

    def _write(self, memory: Memory, name: str) -> None:
        checkout, rule = self.caller.checkout, memory.details.get("rule", {})
        [(here, _, _)] = self._located([memory])
        signed = memory.author.partition(":team:")[2] or (git(checkout, "config", "user.name") or "").strip()
        lesson = SharedLesson(
            require_text(memory.content, "a shared lesson", MAX_TEXT),
            author=f"{signed} (from {memory.author.removeprefix('agent:')})".strip()
            if is_agent(memory.author)
            else signed or "unnamed",
            anchor=here.chosen_anchor.portable if here.chosen_anchor else "",
            rule=rule.get("pattern", ""),
            language=rule.get("language") or "",
        )
        file = checkout.root / FOLDER / name
        if os.path.realpath(file) != str(file):
            raise InvalidInputError(f"{file} leads elsewhere through a link, so nothing was written")
        with self.engine.workbench.sharing:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, shared_files.rendered(lesson), mode=0o644)
            shares = self.engine.records.shares
            with self.engine.locked():
                known = share.digests if (share := shares.all().get(name)) else []
                self.engine.commit(None, lambda: shares.save(Share(name, memory.id, [*known, lesson.digest])))

    def _remove(self, name: str) -> None:
        with self.engine.workbench.sharing:
            for file in shared_files.files_in(self.caller.checkout.root):
                if file.name == name:
                    file.unlink()
            self._take_in()

    def _view(self, memory: Memory, name: str) -> SharedView:
        is_shared = (self.caller.checkout.root / FOLDER / name).exists()
        return {**memory_view(memory), "file": f"{FOLDER}/{name}", "shared": is_shared}


def _what_is_shared(memory: Memory) -> tuple[object, ...]:
    return memory.content, memory.anchor, memory.details.get("rule")
