-- Both tables can be derived again. What was decided about a pair is in its memories' revisions.

-- Memories that have yet to be compared with the others. A write and its entry commit together.
CREATE TABLE unchecked (
    sequence  INTEGER PRIMARY KEY,          -- of its newest revision
    memory_id TEXT NOT NULL UNIQUE
);
INSERT INTO unchecked
SELECT sequence, id FROM memories JOIN revisions ON memory_id = id AND number = revision WHERE state = 'live';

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
