"""Numbers the memories, so that every signal is an array and a search never loops over the store."""


class Rows:
    """A memory keeps its row for the life of the engine. New ones come under the engine's lock."""

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self.ids: list[str] = []

    def of(self, memory_id: str) -> int:
        if memory_id not in self._rows:
            self._rows[memory_id] = len(self.ids)
            self.ids.append(memory_id)
        return self._rows[memory_id]

    def find(self, memory_id: str) -> int | None:
        return self._rows.get(memory_id)
