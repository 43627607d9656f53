-- Version 1 kept only the time of the last try, which is the best guess that there is.
ALTER TABLE entries ADD COLUMN confirmed_at REAL NOT NULL DEFAULT 0;
UPDATE entries SET confirmed_at = read_at;
