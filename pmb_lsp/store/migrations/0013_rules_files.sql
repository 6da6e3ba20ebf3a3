-- What a conversation's agent has loaded by itself follows from where it started, and when it read its files.
ALTER TABLE conversations ADD COLUMN started_in TEXT;
ALTER TABLE conversations ADD COLUMN loaded_at REAL;

-- The rules files that lessons follow. One that has lessons and no row was read by an earlier version.
CREATE TABLE rules_files (
    path TEXT PRIMARY KEY,                  -- from the checkout's root, or else absolute
    role TEXT NOT NULL                      -- 'rules', 'list' or 'host'
);

-- A person's own words that led to a lesson, or repeated it. No shared file, export or token gets them.
CREATE TABLE remarks (
    id           INTEGER PRIMARY KEY,
    memory_id    TEXT NOT NULL,             -- no foreign key: a user-wide lesson is in another file
    conversation TEXT NOT NULL,
    at           REAL NOT NULL,
    words        TEXT NOT NULL,
    message      TEXT,                      -- the same in every transcript that has it; NULL if a hook gave it
    is_repeat    INTEGER NOT NULL
);
CREATE INDEX remarks_by_memory ON remarks (memory_id, at);
CREATE INDEX remarks_by_message ON remarks (message) WHERE message IS NOT NULL;
