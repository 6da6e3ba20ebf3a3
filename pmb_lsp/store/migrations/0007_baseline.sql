-- The schema of the first release.
--
-- Moments are seconds since the Unix epoch. Words such as a kind or a state carry no CHECK,
-- so that a later version can add one without rebuilding a table.

-- What never changes about a memory.
CREATE TABLE memories (
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    author      TEXT NOT NULL,              -- 'person' or 'agent:NAME'
    session     TEXT,                       -- the conversation that it came from
    parent_id   TEXT REFERENCES memories,   -- the main fact of a subfact
    occurred_at REAL NOT NULL,
    revision    INTEGER NOT NULL            -- the number of its current revision
) WITHOUT ROWID;

-- Every state that a memory has had. Its text is here and nowhere else.
CREATE TABLE revisions (
    sequence   INTEGER PRIMARY KEY AUTOINCREMENT,   -- the feed that indexes follow
    memory_id  TEXT NOT NULL REFERENCES memories,
    number     INTEGER NOT NULL,
    wording    INTEGER NOT NULL,            -- the revision that last changed the text
    action     TEXT NOT NULL,
    reason     TEXT,
    revised_by TEXT NOT NULL,
    revised_at REAL NOT NULL,
    state      TEXT NOT NULL,
    scope      TEXT NOT NULL,
    content    TEXT NOT NULL,
    details    TEXT NOT NULL,               -- JSON: what only some kinds have
    anchor     TEXT,                        -- JSON
    pinned     INTEGER NOT NULL,
    importance REAL NOT NULL,
    identity   TEXT NOT NULL,               -- a digest of the text, or of a keyed fact's key
    UNIQUE (memory_id, number)
);
CREATE INDEX revisions_by_identity ON revisions (identity);

-- Where an anchor's code has been seen since. It holds digests, never code.
CREATE TABLE trails (
    memory_id   TEXT PRIMARY KEY REFERENCES memories,
    anchored_at REAL NOT NULL,              -- which of the memory's anchors this follows
    sightings   TEXT NOT NULL               -- JSON
) WITHOUT ROWID;

CREATE TABLE turns (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    actor        TEXT NOT NULL,             -- an author
    checkout     TEXT NOT NULL,
    started_at   REAL NOT NULL,
    active_at    REAL NOT NULL,
    ending       TEXT,                      -- why it ended; NULL while it is open
    doubt        TEXT,                      -- why its result cannot be trusted
    result       TEXT NOT NULL DEFAULT 'unknown',
    agent_turn   TEXT,                      -- the agent's own id for it
    ended_at     REAL
);
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX open_turns ON turns (active_at) WHERE ended_at IS NULL;
CREATE INDEX turns_by_end ON turns (checkout, ended_at);

CREATE TABLE surfacings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id    TEXT NOT NULL,             -- no foreign key: a user-wide lesson is in another file
    revision     INTEGER NOT NULL,
    conversation TEXT,
    turn_id      INTEGER REFERENCES turns,
    channel      TEXT NOT NULL,             -- the tool or display that showed it
    at           REAL NOT NULL,
    wording      INTEGER NOT NULL DEFAULT 1,
    pending      INTEGER NOT NULL DEFAULT 0, -- a hook has yet to hand it over
    until        REAL                       -- when its conversation compacted
);
CREATE INDEX surfacings_by_memory ON surfacings (memory_id, id);
CREATE INDEX surfacings_by_conversation ON surfacings (conversation, turn_id);

CREATE TABLE follow_marks (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    surfacing_id INTEGER NOT NULL REFERENCES surfacings,
    status       TEXT NOT NULL,
    source       TEXT NOT NULL,             -- 'person', 'agent', 'rule' or 'inference'
    author       TEXT NOT NULL,
    note         TEXT,
    at           REAL NOT NULL,
    turn_id      INTEGER REFERENCES turns   -- the one turn that a rule or an inference judges
);
CREATE INDEX follow_marks_by_surfacing ON follow_marks (surfacing_id);

CREATE TABLE outcomes (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id    INTEGER REFERENCES turns,    -- NULL when no turn owns the run
    checkout   TEXT NOT NULL,
    source     TEXT NOT NULL,               -- every source that reported the run, with spaces between
    command    TEXT NOT NULL,
    exit_code  INTEGER,
    excerpt    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    runner     TEXT NOT NULL,
    selection  TEXT NOT NULL,
    result     TEXT NOT NULL,
    at         REAL NOT NULL,
    seconds    REAL,
    saw_output INTEGER NOT NULL DEFAULT 1,
    error      TEXT                         -- what identifies a failure when it recurs
);
CREATE INDEX outcomes_by_time ON outcomes (checkout, at);
CREATE INDEX outcomes_by_turn ON outcomes (turn_id);

-- The answer to each recent write, as ids, so that a request sent again is not applied again.
CREATE TABLE receipts (
    key    TEXT PRIMARY KEY,
    answer TEXT NOT NULL,
    at     REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE conversations (
    id          TEXT PRIMARY KEY,
    hooked      INTEGER NOT NULL DEFAULT 0,  -- its agent's hooks say when its turns begin and end
    informed    INTEGER NOT NULL DEFAULT 0,  -- memory has been searched for it
    read_web    INTEGER NOT NULL DEFAULT 0,
    owed_brief  INTEGER NOT NULL DEFAULT 0   -- it has begun or compacted, and not been told where work stands
) WITHOUT ROWID;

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

-- Lines that an agent wrote against a lesson's rule.
CREATE TABLE catches (
    conversation TEXT NOT NULL,
    memory_id    TEXT NOT NULL,
    place        TEXT NOT NULL,              -- a symbol and a digest, never code
    wording      INTEGER NOT NULL,
    at           REAL NOT NULL,
    PRIMARY KEY (conversation, memory_id, place)
) WITHOUT ROWID;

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

-- The next three tables are derived, so that a lens costs the same however many turns are stored. A change
-- lists its conversation as unsettled, the engine works out its findings anew, and triggers keep the totals.
CREATE TABLE unsettled (conversation TEXT PRIMARY KEY) WITHOUT ROWID;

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

-- Past conversations. They are searched on request and never injected.
CREATE TABLE transcripts (
    id         TEXT PRIMARY KEY,            -- the agent's own id, which is a memory's session
    agent      TEXT NOT NULL,
    transcript TEXT NOT NULL                -- the file that holds it, or once did
) WITHOUT ROWID;

CREATE TABLE messages (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES transcripts,
    key          TEXT NOT NULL,             -- its id in the transcript
    speaker      TEXT NOT NULL,             -- 'person', 'person:LOGIN', 'agent', or 'tool' for a call
    at           REAL NOT NULL,
    text         TEXT NOT NULL,
    UNIQUE (conversation, key)
);
CREATE INDEX messages_by_time ON messages (conversation, at);

-- Each message's search terms, under its id. They arrive already split and stemmed.
CREATE VIRTUAL TABLE message_terms USING fts5 (terms, content = '', tokenize = 'ascii');

-- What has been imported to its end, so that it is read again only once it changes.
CREATE TABLE imports (
    source TEXT PRIMARY KEY,
    stamp  TEXT NOT NULL
) WITHOUT ROWID;

-- What an agent would change in a memory that only a person may.
CREATE TABLE proposals (
    memory_id TEXT PRIMARY KEY,             -- no foreign key: a user-wide memory is in another file
    revision  INTEGER NOT NULL,             -- it lapses when the memory changes
    text      TEXT,                         -- NULL proposes to forget it
    why       TEXT NOT NULL,
    author    TEXT NOT NULL,
    at        REAL NOT NULL
) WITHOUT ROWID;

-- Keys the digests that deleted texts leave, so that no ready-made table of digests gives them away.
CREATE TABLE erasure_key (key BLOB NOT NULL);
INSERT INTO erasure_key VALUES (randomblob(32));

-- Stems of queries that the model matched to a memory, so that they find it before the model has loaded.
CREATE TABLE learned_words (
    memory_id TEXT PRIMARY KEY,
    wording   INTEGER NOT NULL,             -- they lapse when the text changes
    stems     TEXT NOT NULL                 -- JSON, oldest first
) WITHOUT ROWID;

CREATE TRIGGER learned_words_go_with_the_text AFTER DELETE ON revisions BEGIN
    DELETE FROM learned_words WHERE memory_id = old.memory_id;
END;

-- The next two tables can be derived again. What was decided about a pair is in its memories' revisions.

-- Memories that have yet to be compared with the others. A write and its entry commit together.
CREATE TABLE unchecked (
    sequence  INTEGER PRIMARY KEY,          -- of its newest revision
    memory_id TEXT NOT NULL UNIQUE
);

-- Pairs that wait for a decision. It holds no text.
CREATE TABLE pairs (
    memory_id TEXT NOT NULL,                -- the one that a merge would archive
    other_id  TEXT NOT NULL,
    kind      TEXT NOT NULL,
    cosine    REAL NOT NULL,
    for_agent INTEGER NOT NULL,             -- whether an agent may judge it
    PRIMARY KEY (memory_id, other_id)
) WITHOUT ROWID;
CREATE INDEX pairs_by_other ON pairs (other_id);
CREATE INDEX pairs_by_urgency ON pairs (kind = 'duplicate', kind = 'conflict', cosine DESC);

CREATE TRIGGER check_again AFTER INSERT ON revisions BEGIN
    DELETE FROM unchecked WHERE memory_id = new.memory_id;
    INSERT INTO unchecked SELECT new.sequence, new.memory_id WHERE new.state = 'live';
    DELETE FROM pairs WHERE memory_id = new.memory_id;
    DELETE FROM pairs WHERE other_id = new.memory_id
        AND (kind != 'revived' OR new.action IN ('restore', 'undo', 'delete'));
END;

CREATE INDEX merges ON revisions (json_extract(details, '$.merged_into')) WHERE state = 'merged';
CREATE INDEX rejections ON revisions (sequence)
WHERE (state = 'forgotten' OR action = 'edit') AND revised_by GLOB 'person*';
CREATE INDEX subfacts ON memories (parent_id) WHERE parent_id IS NOT NULL;

-- Which lesson each shared file of the repository is.
CREATE TABLE shares (
    name      TEXT PRIMARY KEY,
    memory_id TEXT NOT NULL,
    digests   TEXT NOT NULL                 -- JSON: of the file in each worktree, when it was last read
) WITHOUT ROWID;
