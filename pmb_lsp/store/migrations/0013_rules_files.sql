-- What a conversation's agent has loaded by itself follows from where it started, and when it read its files.
ALTER TABLE conversations ADD COLUMN started_in TEXT;
ALTER TABLE conversations ADD COLUMN loaded_at REAL;
