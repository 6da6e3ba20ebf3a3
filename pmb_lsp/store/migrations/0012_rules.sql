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
    at           REAL NOT NULL,
    told         INTEGER                    -- whether the agent had the lesson; NULL if that is not known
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

-- A trial of a lesson with a rule counts breaches of that rule, from the draw until it is closed.
ALTER TABLE draws ADD COLUMN rule TEXT NOT NULL DEFAULT '';  -- a digest; empty if passing checks is the outcome
ALTER TABLE draws ADD COLUMN closed_at REAL;
CREATE INDEX open_draws ON draws (subject, at) WHERE rule != '' AND closed_at IS NULL;
CREATE TRIGGER draw_closed AFTER UPDATE OF closed_at ON draws BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;

-- Findings about a rule are kept apart from those about the lesson's earlier rules.
ALTER TABLE findings ADD COLUMN rule TEXT NOT NULL DEFAULT '';
CREATE INDEX breaches ON findings (subject, rule, at) WHERE measure = 'chance' AND NOT positive;

DROP TRIGGER finding_added;
DROP TRIGGER finding_removed;
DROP TABLE totals;
CREATE TABLE totals (
    subject  TEXT NOT NULL,
    wording  INTEGER NOT NULL,
    rule     TEXT NOT NULL,
    measure  TEXT NOT NULL,
    final    INTEGER NOT NULL,
    positive INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    PRIMARY KEY (subject, wording, rule, measure, final)
) WITHOUT ROWID;
INSERT INTO totals SELECT subject, wording, rule, measure, final, sum(positive), count(*) FROM findings
GROUP BY subject, wording, rule, measure, final;

CREATE TRIGGER finding_added AFTER INSERT ON findings BEGIN
    INSERT INTO totals VALUES (new.subject, new.wording, new.rule, new.measure, new.final, new.positive, 1)
    ON CONFLICT DO UPDATE SET positive = positive + new.positive, n = n + 1;
END;
CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    UPDATE totals SET positive = positive - old.positive, n = n - 1
    WHERE (subject, wording, rule, measure, final) = (old.subject, old.wording, old.rule, old.measure, old.final);
END;
