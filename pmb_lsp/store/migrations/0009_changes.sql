-- What each change did, so that an undo can take back exactly that.
CREATE TABLE changes (
    id        TEXT PRIMARY KEY,
    memory_id TEXT NOT NULL,                -- empty for a trial of memory as a whole
    record    TEXT NOT NULL                 -- JSON. Its only text is that of the shared files that it changed
);
CREATE INDEX changes_by_memory ON changes (memory_id);

CREATE TRIGGER mark_removed AFTER DELETE ON follow_marks BEGIN
    INSERT INTO unsettled SELECT conversation FROM surfacings WHERE id = old.surfacing_id ON CONFLICT DO NOTHING;
END;
