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
