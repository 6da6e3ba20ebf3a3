-- Rules about commands and files, their enforcement, and how often each was kept.

-- One occasion to keep or break a lesson's rule.
CREATE TABLE chances (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    memory_id    TEXT NOT NULL,             -- no foreign key: a user-wide lesson is in another file
    wording      INTEGER NOT NULL,
    rule         TEXT NOT NULL,             -- a digest
    outcome      TEXT NOT NULL,             -- 'kept', 'broken', 'refused' or 'sent_back'
    turn_id      INTEGER REFERENCES turns,
    at           REAL NOT NULL
);
CREATE INDEX chances_by_conversation ON chances (conversation, memory_id);
CREATE INDEX chances_by_memory ON chances (memory_id, at);

CREATE TRIGGER chance_added AFTER INSERT ON chances BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER chance_removed AFTER DELETE ON chances BEGIN
    INSERT INTO unsettled VALUES (old.conversation) ON CONFLICT DO NOTHING;
END;

-- What a conversation owes to a rule, so that a commit after a restart of the engine is still judged.
CREATE TABLE watches (
    conversation TEXT NOT NULL,
    checkout     TEXT NOT NULL,
    memory_id    TEXT NOT NULL,
    rule         TEXT NOT NULL,             -- a digest
    is_edited    INTEGER NOT NULL,
    is_met       INTEGER NOT NULL,
    PRIMARY KEY (conversation, checkout, memory_id, rule)
) WITHOUT ROWID;

-- The version of a lesson that a person enforces. It is a copy, so no pull or import can change it.
CREATE TABLE enforcements (
    memory_id TEXT PRIMARY KEY,
    version   TEXT NOT NULL                 -- JSON: its text, wording, rule, allowed cases and anchor
) WITHOUT ROWID;

-- The commands and edits of imported conversations, so that a rule can be tried once their files are gone.
CREATE TABLE acts (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES transcripts,
    key          TEXT NOT NULL,             -- a digest, the same in every transcript that repeats it
    at           REAL NOT NULL,
    kind         TEXT NOT NULL,             -- 'prompt', 'command' or 'edit'
    has_run      INTEGER NOT NULL,
    exit_code    INTEGER,
    cwd          TEXT NOT NULL,
    root         TEXT NOT NULL,             -- of its checkout
    subject      TEXT NOT NULL,             -- the command line, or the file from that root
    old          TEXT NOT NULL,
    new          TEXT,
    UNIQUE (conversation, key)
);
