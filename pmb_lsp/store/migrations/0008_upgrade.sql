-- Erasures that are under way, so that the next start can finish one. It holds no text.
CREATE TABLE erasures (
    memory_id TEXT PRIMARY KEY,
    author    TEXT NOT NULL,
    awaits    TEXT NOT NULL                 -- 'texts', then 'vectors'
) WITHOUT ROWID;
