-- Stems of queries that the model matched to a memory, so that they find it before the model has loaded.
CREATE TABLE learned_words (
    memory_id TEXT PRIMARY KEY,
    wording   INTEGER NOT NULL,             -- they lapse when the text changes
    stems     TEXT NOT NULL                 -- JSON, oldest first
) WITHOUT ROWID;

CREATE TRIGGER learned_words_go_with_the_text AFTER DELETE ON revisions BEGIN
    DELETE FROM learned_words WHERE memory_id = old.memory_id;
END;
