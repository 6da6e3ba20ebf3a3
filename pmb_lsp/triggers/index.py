"""The live lessons by the commands and the inferred files that call for them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pmb_lsp.code.anchors.globs import matching
from pmb_lsp.domain.memory import Memory
from pmb_lsp.triggers.commands import Start, read_start
from pmb_lsp.triggers.inference import Inferred, code_named_in, inferred_triggers

_Lessons = dict[str, Memory]  # by id


class TriggerIndex:
    """A lesson's text is read in the background or when a hook asks, so that the engine starts no slower."""

    def __init__(self) -> None:
        self._unread: _Lessons = {}
        self._read: dict[str, tuple[Memory, Inferred]] = {}
        self._by_start: defaultdict[str, _Lessons] = defaultdict(dict)
        self._by_code: defaultdict[str, _Lessons] = defaultdict(dict)  # by the last part of a dotted name
        self._starts: dict[str, Start | None] = {}
        # By a name that every matching path has, or "" if there is none, and then by glob.
        self._by_name: defaultdict[str, defaultdict[str, _Lessons]] = defaultdict(lambda: defaultdict(dict))

    def copy(self) -> "TriggerIndex":
        twin = TriggerIndex()
        twin._unread, twin._read, twin._starts = self._unread.copy(), self._read.copy(), self._starts.copy()
        named = ((twin._by_name[name], by_glob) for name, by_glob in self._by_name.items())
        for copied, shelves in [(twin._by_start, self._by_start), (twin._by_code, self._by_code), *named]:
            copied.update((key, lessons.copy()) for key, lessons in shelves.items())
        return twin

    def track(self, memory: Memory) -> None:
        self._unread.pop(memory.id, None)
        if known := self._read.pop(memory.id, None):
            for shelf in self._shelves(*known):
                shelf.pop(memory.id, None)
        if memory.is_lesson and memory.state == "live":
            self._unread[memory.id] = memory

    def inferred(self, lesson: Memory) -> Inferred:
        if self._unread:  # a start asks this of every lesson
            self._catch_up()
        return self._read[lesson.id][1] if lesson.id in self._read else Inferred()

    def by_command(self) -> list[tuple[Start, list[Memory]]]:
        self._catch_up()
        return [
            (start, [*lessons.values()])
            for text, lessons in self._by_start.items()
            if lessons and (start := self._starts[text])
        ]

    def by_inferred_file(self, path: str) -> list[tuple[str, list[Memory]]]:
        self._catch_up()
        names = (name for name in dict.fromkeys([*reversed(path.split("/")), ""]) if name in self._by_name)
        found = (each for name in names for each in self._by_name[name].items())
        return [(glob, [*lessons.values()]) for glob, lessons in found if lessons and matching(glob, [path])]

    def by_code_in(self, text: str) -> list[tuple[str, Memory]]:
        """The lessons without an anchor that name code which is in this text, each with that name."""
        self._catch_up()
        words = sorted(self._by_code.keys() & re.findall(r"\w+", text)) if self._by_code else []
        lessons = {key: lesson for word in words for key, lesson in self._by_code[word].items()}
        named = ((name, lesson) for lesson in lessons.values() for name in code_named_in(lesson))
        return [*{lesson.id: (name, lesson) for name, lesson in named if name in text}.values()]

    def read_ahead(self, limit: int) -> bool:
        """Reads so many lessons before a hook asks. Returns whether any are left."""
        self._catch_up(limit)
        return bool(self._unread)

    def _catch_up(self, limit: int | None = None) -> None:
        for lesson in [*islice(self._unread.values(), limit)]:
            del self._unread[lesson.id]
            self._read[lesson.id] = known = (lesson, inferred_triggers(lesson))
            for shelf in self._shelves(*known):
                shelf[lesson.id] = lesson

    def _shelves(self, lesson: Memory, inferred: Inferred) -> Iterator[_Lessons]:
        for text in (*lesson.details.get("commands", ()), *inferred.commands):
            if text not in self._starts:
                self._starts[text] = read_start(text)
            yield self._by_start[text]
        for name in () if lesson.chosen_anchor or lesson.details.get("on_request") else code_named_in(lesson):
            yield self._by_code[name.rpartition(".")[2]]
        for glob in inferred.files:
            plain = [name for name in glob.split("/") if not re.search(r"[*{]", name)]
            yield self._by_name[plain[-1] if plain else ""][glob]
