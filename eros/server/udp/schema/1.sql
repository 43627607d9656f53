-- A request from its arrival until its robot has the answer. The order of rowids is the order of arrival.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    body BLOB NOT NULL,      -- the request, unsealed, or the one line
    peer TEXT NOT NULL,      -- ADDRESS:PORT
    local TEXT,              -- our address that was asked, when we listen on several
    destination TEXT,        -- ADDRESS:PORT
    asked_at REAL NOT NULL
);
