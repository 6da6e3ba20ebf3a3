-- The branches that goals, decisions and activity were recorded on. Those memories name them in their details.
CREATE TABLE branches (
    id     TEXT PRIMARY KEY,
    name   TEXT NOT NULL,
    record TEXT NOT NULL                    -- JSON
) WITHOUT ROWID;
CREATE INDEX branches_by_name ON branches (name);
