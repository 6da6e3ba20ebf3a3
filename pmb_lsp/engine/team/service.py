"""Sharing lessons through files in the repository. Only a person's own act adds or removes one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from pmb_lsp.contract.team import SharedView, Sharing
from pmb_lsp.domain.author import is_agent, is_person, is_teammate
from pmb_lsp.domain.errors import InvalidInputError, RefusedError
from pmb_lsp.domain.memory import Memory
from pmb_lsp.domain.text import require_text
from pmb_lsp.engine.presenting import memory_view
from pmb_lsp.engine.team.following import Following
from pmb_lsp.engine.team.staging import removal, replacement, require_readable
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.shared_files import FOLDER, MAX_TEXT, SharedLesson
from pmb_lsp.store.shares import Share
from pmb_lsp.workspace.checkout import git_name


class Team(Following):
    def share(self, *, memory_id: str, shared: bool) -> SharedView:
        if is_agent(self.caller.author):
            raise RefusedError("only a person can share a lesson, or stop sharing it")
        engine, table = self.engine, self.engine.tables["project"]
        with engine.workbench.sharing:
            self.follow_shared_files()
            with engine.locked():
                memory = engine.catalog.get(memory_id)
                name = engine.records.shares.name_of(memory.id)
            name = name or shared_files.name_for(memory.content, memory.id)
            if not shared:
                self._remove(name)
            elif not memory.is_lesson or (memory.state, memory.scope) != ("live", "project"):
                raise InvalidInputError(
                    f"{memory.id} cannot be shared: only a live lesson of this project can"
                )
            else:
                # A teammate's file says all of it already, and may know an anchor that is not here.
                with self._writing(name, memory, () if is_teammate(memory.author) else SharedLesson._fields):
                    # From now on it has a person's backing, so no agent can change it.
                    engine.commit(
                        None, lambda: table.revise(table.get(memory.id), "share", self.caller.author)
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

    def _file_of(self, memory: Memory) -> str | None:
        """Its name, if this checkout has it. A file that is only on another branch is not brought here."""
        with self.engine.locked():
            name = self.engine.records.shares.name_of(memory.id)
        return name if name and (self.caller.checkout.root / FOLDER / name).exists() else None

    @contextmanager
    def _writing(self, name: str, after: Memory, fields: Iterable[str]) -> Iterator[None]:
        """The file changes if, and only if, the block succeeds. Hold the sharing lock."""
        file, shares = self.caller.checkout.root / FOLDER / name, self.engine.records.shares
        lesson, other_fields = self._as_shared(after), None
        if file.exists():
            # The rest stays as its file has it, such as an anchor whose code is not here yet.
            written, other_fields = require_readable(file)
            lesson = written._replace(**{field: getattr(lesson, field) for field in fields})
            if lesson == written:
                yield
                return
        with replacement(file, shared_files.rendered(lesson, other_fields)):
            yield
            with self.engine.locked():
                known = share.digests if (share := shares.all().get(name)) else []
                self.engine.commit(None, lambda: shares.save(Share(name, after.id, [*known, lesson.digest])))

    @contextmanager
    def _removing(self, name: str) -> Iterator[None]:
        """The file goes if, and only if, the block succeeds. Hold the sharing lock."""
        file = shared_files.files_in(self.caller.checkout.root).get(name)
        with removal(file) if file else nullcontext():
            yield
        self._take_in()

    def _remove(self, name: str) -> None:
        with self.engine.workbench.sharing, self._removing(name):
            pass

    def _as_shared(self, memory: Memory) -> SharedLesson:
        [(here, _, _)] = self._located([memory])
        rule = memory.details.get("rule", {})
        return SharedLesson(
            require_text(memory.content, "a shared lesson", MAX_TEXT),
            author=self._signature(memory.author),
            anchor=here.chosen_anchor.portable if here.chosen_anchor else "",
            rule=rule.get("pattern", ""),
            language=rule.get("language") or "",
            corrected_by=self._signature(memory.corrected_by) if memory.corrected_by else "",
        )

    def _signature(self, author: str) -> str:
        name = author.partition(":")[2].removeprefix("team:")
        own = git_name(self.caller.checkout)
        if is_agent(author):
            return f"{own} (from {name})".strip()
        return name or (own or "unnamed" if is_person(author) else author)

    def _view(self, memory: Memory, name: str) -> SharedView:
        is_shared = (self.caller.checkout.root / FOLDER / name).exists()
        return {**memory_view(memory), "file": f"{FOLDER}/{name}", "shared": is_shared}
