-- The branches that goals, decisions and activity were recorded on. Those memories name them in their details.
CREATE TABLE branches (
    id     TEXT PRIMARY KEY,
    name   TEXT NOT NULL,
    record TEXT NOT NULL                    -- JSON
) WITHOUT ROWID;
CREATE INDEX branches_by_name ON branches (name);

-- Which lesson a shared file is, by each name and id that it has had.
CREATE TABLE known_files (
    name      TEXT NOT NULL,
    file_id   TEXT NOT NULL,                -- empty for a file without one
    memory_id TEXT NOT NULL,
    UNIQUE (name, file_id)
);
INSERT INTO known_files SELECT name, '', memory_id FROM shares;
DROP TABLE shares;
ALTER TABLE known_files RENAME TO shares;
CREATE INDEX shares_by_file_id ON shares (file_id);
CREATE INDEX shares_by_memory ON shares (memory_id);

-- What each checkout's shared files last said.
CREATE TABLE holdings (
    checkout  TEXT NOT NULL,
    memory_id TEXT NOT NULL,
    name      TEXT NOT NULL,
    version   TEXT NOT NULL,                -- as in its revision's details; empty once the file was removed
    PRIMARY KEY (checkout, memory_id)
) WITHOUT ROWID;
