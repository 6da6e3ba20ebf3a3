-- What a conversation's agent has loaded by itself follows from where it started, and when it read its files.
ALTER TABLE conversations ADD COLUMN started_in TEXT;
ALTER TABLE conversations ADD COLUMN loaded_at REAL;

-- The rules files that lessons follow. One that has lessons and no row was read by an earlier version.
CREATE TABLE rules_files (
    path TEXT PRIMARY KEY,                  -- from the checkout's root, or else absolute
    role TEXT NOT NULL                      -- 'rules', 'list' or 'host'
);
