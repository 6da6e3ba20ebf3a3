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
    result       TEXT NOT NULL DEFAULT 'unknown'
);
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX open_turns ON turns (checkout) WHERE ending IS NULL;

CREATE TABLE surfacings (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id    TEXT NOT NULL,             -- no foreign key: a user-wide lesson is in another file
    revision     INTEGER NOT NULL,
    conversation TEXT,
    turn_id      INTEGER REFERENCES turns,
    channel      TEXT NOT NULL,             -- the tool or display that showed it
    at           REAL NOT NULL
);
CREATE INDEX surfacings_by_memory ON surfacings (memory_id, id);
CREATE INDEX surfacings_by_conversation ON surfacings (conversation, turn_id);

CREATE TABLE follow_marks (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    surfacing_id INTEGER NOT NULL REFERENCES surfacings,
    status       TEXT NOT NULL,
    source       TEXT NOT NULL,             -- 'person' or 'agent'
    author       TEXT NOT NULL,
    note         TEXT,
    at           REAL NOT NULL
);
CREATE INDEX follow_marks_by_surfacing ON follow_marks (surfacing_id);

CREATE TABLE outcomes (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id   INTEGER REFERENCES turns,     -- NULL when no turn owns the run
    checkout  TEXT NOT NULL,
    source    TEXT NOT NULL,
    command   TEXT NOT NULL,
    exit_code INTEGER,
    excerpt   TEXT NOT NULL,
    kind      TEXT NOT NULL,
    runner    TEXT NOT NULL,
    selection TEXT NOT NULL,
    result    TEXT NOT NULL,
    at        REAL NOT NULL
);
CREATE INDEX outcomes_by_turn ON outcomes (turn_id);

-- The answer to each recent write, as ids, so that a request sent again is not applied again.
CREATE TABLE receipts (
    key    TEXT PRIMARY KEY,
    answer TEXT NOT NULL,
    at     REAL NOT NULL
) WITHOUT ROWID;
