-- What an agent would change in a memory that only a person may.
CREATE TABLE proposals (
    memory_id TEXT PRIMARY KEY,             -- no foreign key: a user-wide memory is in another file
    revision  INTEGER NOT NULL,             -- it lapses when the memory changes
    text      TEXT,                         -- NULL proposes to forget it
    why       TEXT NOT NULL,
    author    TEXT NOT NULL,
    at        REAL NOT NULL
) WITHOUT ROWID;

-- Keys the digests that deleted texts leave, so that no ready-made table of digests gives them away.
CREATE TABLE erasure_key (key BLOB NOT NULL);
INSERT INTO erasure_key VALUES (randomblob(32));
