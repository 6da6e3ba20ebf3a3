"""The texts that a person forgot, or replaced with others."""

from typing import NamedTuple

from pmb_lsp.domain.memory import without_heading
from pmb_lsp.store.database import Database

# The index `rejections` repeats the first condition, and serves only while the two agree.
# `forget-auto` judges no text, and may take thousands.
_SINCE = """
    SELECT now.sequence, was.memory_id, was.content, now.revised_at,
           json_extract(was.details, '$.heading') AS heading
    FROM (
        SELECT * FROM revisions
        WHERE (state = 'forgotten' OR action = 'edit') AND revised_by GLOB 'person*' AND sequence > ?
    ) AS now
    JOIN revisions AS was ON was.memory_id = now.memory_id AND was.number = now.number - 1
    WHERE (now.state = 'forgotten' OR was.content != now.content) AND now.reason IS NOT 'forget-auto'
    ORDER BY now.sequence
"""


class Rejection(NamedTuple):
    """The person may since have changed their mind."""

    memory_id: str
    text: str
    at: float


class RejectionFeed:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_read = 0

    def read_new(self) -> list[Rejection]:
        """Those since the last call, by any process, oldest first."""
        rows = self._database.execute(_SINCE, self._last_read)
        if rows:
            self._last_read = rows[-1]["sequence"]
        return [
            Rejection(memory_id, text, at)
            for _, memory_id, content, at, heading in rows
            for text in dict.fromkeys((content, without_heading(content, heading)))
        ]
