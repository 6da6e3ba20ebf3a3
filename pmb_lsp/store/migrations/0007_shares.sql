-- Which lesson each shared file of the repository is.
CREATE TABLE shares (
    name      TEXT PRIMARY KEY,
    memory_id TEXT NOT NULL,
    digests   TEXT NOT NULL                 -- JSON: of the file in each worktree, when it was last read
) WITHOUT ROWID;
