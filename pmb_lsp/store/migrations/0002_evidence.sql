-- Conversations, trials, injections, and running totals of the evidence.

CREATE TABLE conversations (
    id          TEXT PRIMARY KEY,
    hooked      INTEGER NOT NULL DEFAULT 0,  -- its agent's hooks say when its turns begin and end
    informed    INTEGER NOT NULL DEFAULT 0,  -- memory has been searched for it
    read_web    INTEGER NOT NULL DEFAULT 0,
    owed_brief  INTEGER NOT NULL DEFAULT 0   -- it has begun or compacted, and not been told where work stands
) WITHOUT ROWID;

ALTER TABLE turns ADD COLUMN agent_turn TEXT;   -- the agent's own id for it
ALTER TABLE turns ADD COLUMN ended_at REAL;
UPDATE turns SET ended_at = active_at WHERE ending IS NOT NULL;
DROP INDEX open_turns;
CREATE INDEX open_turns ON turns (active_at) WHERE ended_at IS NULL;
CREATE INDEX turns_by_end ON turns (checkout, ended_at);

-- The text that an agent was last handed. Only the newest are kept.
CREATE TABLE injections (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    agent        TEXT NOT NULL,
    channel      TEXT NOT NULL,
    text         TEXT NOT NULL,
    memories     TEXT NOT NULL,              -- JSON: the id, reason and surface id of each
    delivered    INTEGER NOT NULL,
    at           REAL NOT NULL
);

ALTER TABLE surfacings ADD COLUMN wording INTEGER NOT NULL DEFAULT 1;
ALTER TABLE surfacings ADD COLUMN pending INTEGER NOT NULL DEFAULT 0;  -- a hook has yet to hand it over
ALTER TABLE surfacings ADD COLUMN until REAL;                          -- when its conversation compacted
UPDATE surfacings SET
    conversation = coalesce(conversation, 'editor-' || id),
    wording = coalesce((
        SELECT wording FROM revisions WHERE memory_id = surfacings.memory_id AND number = surfacings.revision
    ), revision);

-- A mark's source may now also be 'rule' or 'inference'. Those judge one turn.
ALTER TABLE follow_marks ADD COLUMN turn_id INTEGER REFERENCES turns;

-- Lines that an agent wrote against a lesson's rule.
CREATE TABLE catches (
    conversation TEXT NOT NULL,
    memory_id    TEXT NOT NULL,
    place        TEXT NOT NULL,              -- a symbol and a digest, never code
    wording      INTEGER NOT NULL,
    at           REAL NOT NULL,
    PRIMARY KEY (conversation, memory_id, place)
) WITHOUT ROWID;

-- `source` now lists every source that reported the run, with spaces between.
ALTER TABLE outcomes ADD COLUMN seconds REAL;
ALTER TABLE outcomes ADD COLUMN saw_output INTEGER NOT NULL DEFAULT 1;
ALTER TABLE outcomes ADD COLUMN error TEXT;     -- what identifies a failure when it recurs
CREATE INDEX outcomes_by_time ON outcomes (checkout, at);

-- A run that any of several turns could own. They are unknown until a hook claims it.
CREATE TABLE contests (
    turn_id    INTEGER NOT NULL REFERENCES turns,
    outcome_id INTEGER NOT NULL REFERENCES outcomes,
    PRIMARY KEY (turn_id, outcome_id)
) WITHOUT ROWID;
CREATE INDEX contests_by_outcome ON contests (outcome_id);

-- What was done between an error and the pass that followed it.
CREATE TABLE fixes (
    error    TEXT PRIMARY KEY,
    places   TEXT NOT NULL,                  -- JSON
    commands TEXT NOT NULL,                  -- JSON
    at       REAL NOT NULL
) WITHOUT ROWID;

-- A subject is a lesson's id, or '' for memory as a whole.
CREATE TABLE trials (
    subject    TEXT PRIMARY KEY,
    started_at REAL NOT NULL,
    stopped_at REAL
) WITHOUT ROWID;

CREATE TABLE draws (
    conversation TEXT NOT NULL,
    subject      TEXT NOT NULL,
    wording      INTEGER NOT NULL,
    withheld     INTEGER NOT NULL,
    probability  REAL NOT NULL,              -- of being withheld
    turn_id      INTEGER REFERENCES turns,
    at           REAL NOT NULL,
    PRIMARY KEY (conversation, subject)
) WITHOUT ROWID;

-- The rest is derived, so that a lens costs the same however many turns are stored. A change lists its
-- conversation as unsettled; the engine works out that conversation's findings anew; triggers keep the totals.
CREATE TABLE unsettled (conversation TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO unsettled SELECT conversation FROM turns UNION SELECT conversation FROM surfacings;

CREATE TABLE findings (
    conversation TEXT NOT NULL,
    subject      TEXT NOT NULL,
    wording      INTEGER NOT NULL,
    measure      TEXT NOT NULL,
    final        INTEGER NOT NULL,           -- its turn has ended
    positive     INTEGER NOT NULL,
    at           REAL NOT NULL
);
CREATE INDEX findings_by_conversation ON findings (conversation);
CREATE INDEX findings_by_subject ON findings (subject, at);

CREATE TABLE totals (
    subject  TEXT NOT NULL,
    wording  INTEGER NOT NULL,
    measure  TEXT NOT NULL,
    final    INTEGER NOT NULL,
    positive INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    PRIMARY KEY (subject, wording, measure, final)
) WITHOUT ROWID;

CREATE TRIGGER finding_added AFTER INSERT ON findings BEGIN
    INSERT INTO totals VALUES (new.subject, new.wording, new.measure, new.final, new.positive, 1)
    ON CONFLICT DO UPDATE SET positive = positive + new.positive, n = n + 1;
END;
CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    UPDATE totals SET positive = positive - old.positive, n = n - 1
    WHERE (subject, wording, measure, final) = (old.subject, old.wording, old.measure, old.final);
END;

CREATE TRIGGER turn_changed AFTER UPDATE OF ended_at, doubt, result, started_at ON turns BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER surfacing_added AFTER INSERT ON surfacings BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER surfacing_changed AFTER UPDATE ON surfacings BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER mark_added AFTER INSERT ON follow_marks BEGIN
    INSERT INTO unsettled SELECT conversation FROM surfacings WHERE id = new.surfacing_id ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER catch_added AFTER INSERT ON catches BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER draw_added AFTER INSERT ON draws BEGIN
    INSERT INTO unsettled VALUES (new.conversation) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER contest_added AFTER INSERT ON contests BEGIN
    INSERT INTO unsettled SELECT conversation FROM turns WHERE id = new.turn_id ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER contest_removed AFTER DELETE ON contests BEGIN
    INSERT INTO unsettled SELECT conversation FROM turns WHERE id = old.turn_id ON CONFLICT DO NOTHING;
END;
