-- Each time that something called for a lesson, and what came of it.
CREATE TABLE calls (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id    TEXT NOT NULL,             -- no foreign key: a user-wide lesson is in another file
    conversation TEXT NOT NULL,
    turn_id      INTEGER,                   -- none before the first prompt
    cause        TEXT NOT NULL,             -- the sort of thing that called for it
    why          TEXT NOT NULL,
    held_back    TEXT,                      -- why it was not told, if it was not
    at           REAL NOT NULL
);
CREATE INDEX calls_by_conversation ON calls (conversation);

-- It has been given its standing lessons since it began or compacted.
ALTER TABLE conversations ADD COLUMN has_standing INTEGER NOT NULL DEFAULT 0;
-- The subagent that was handed the text, if the conversation's own agent was not.
ALTER TABLE injections ADD COLUMN subagent TEXT NOT NULL DEFAULT '';
