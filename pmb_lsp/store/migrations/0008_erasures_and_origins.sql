-- Erasures that are under way, so that the next start can finish one. It holds no text.
CREATE TABLE erasures (
    memory_id TEXT PRIMARY KEY,
    author    TEXT NOT NULL,
    awaits    TEXT NOT NULL                 -- 'texts', then 'vectors'
) WITHOUT ROWID;

-- An agent gives a new id to what follows a prompt of its own, though the turn goes on.
CREATE TABLE turn_aliases (
    conversation TEXT NOT NULL,
    agent_turn   TEXT NOT NULL,
    turn_id      INTEGER NOT NULL REFERENCES turns,
    PRIMARY KEY (conversation, agent_turn)
) WITHOUT ROWID;

-- JSON: a digest of each prompt that its agent has scheduled for itself.
ALTER TABLE conversations ADD COLUMN scheduled TEXT NOT NULL DEFAULT '[]';

-- A person's edits that later runs may still judge.
CREATE TABLE open_edits (
    turn_id     INTEGER PRIMARY KEY REFERENCES turns,
    lesson_id   TEXT NOT NULL,
    path        TEXT NOT NULL,
    digest      INTEGER NOT NULL,           -- of the lesson's code as it was saved
    replaced_at REAL NOT NULL,              -- infinite while that code stands
    outcomes    TEXT NOT NULL               -- JSON: each outcome that saw it, with the checkout's state then
);

-- What agents have written, so that an import does not take it for a person's words.
CREATE TABLE agent_edits (
    file  TEXT PRIMARY KEY,                 -- a digest of its absolute path
    actor TEXT NOT NULL,
    at    REAL NOT NULL                     -- of the latest edit
) WITHOUT ROWID;

-- A shell command may have written any file that changed while it ran.
CREATE TABLE agent_commands (
    actor      TEXT NOT NULL,
    started_at REAL NOT NULL,
    ended_at   REAL NOT NULL
);
CREATE INDEX agent_commands_by_end ON agent_commands (ended_at);
