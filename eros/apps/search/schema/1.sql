-- All of this is derived from a crawl's store, and is made anew rather than upgraded.

CREATE TABLE progress (json BLOB NOT NULL);

-- Every record, so that links can be followed through redirects and duplicates. `key` is a hash of the URL.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL UNIQUE,
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    port INTEGER NOT NULL,
    target TEXT NOT NULL,
    title TEXT,  -- null without content
    language TEXT,  -- whose stems it has; null without content
    leads_to INTEGER,
    fingerprint BLOB NOT NULL,
    weight REAL NOT NULL,  -- what its score is multiplied by
    rank REAL NOT NULL DEFAULT 0
);
CREATE INDEX pages_by_lead ON pages (leads_to) WHERE leads_to IS NOT NULL;
CREATE INDEX pages_by_language ON pages (language);

-- A text to a line. The word tables keep no text, and forget a row only when they are told again what it held.
CREATE TABLE labels (id INTEGER PRIMARY KEY, headings TEXT NOT NULL, keywords TEXT NOT NULL, anchors TEXT NOT NULL);

-- A section, or a part of a long one. The high bits of `id` are its page's.
-- `digest` is a hash of what is embedded for it.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    digest INTEGER NOT NULL,
    fragment TEXT NOT NULL,
    path TEXT NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX passages_by_digest ON passages (digest);

-- Only --semantic fills this. A vector outlives its passage, which an edited page may well have again.
CREATE TABLE vectors (digest INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);

-- Every folded word that a page has had, with each way in which it was spelt.
CREATE TABLE vocabulary (word TEXT NOT NULL, spelling TEXT NOT NULL, PRIMARY KEY (word, spelling)) WITHOUT ROWID;

CREATE TABLE links (source INTEGER NOT NULL, target INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (source, target, text)) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);

-- The keys of pages whose anchor text is to be gathered again.
CREATE TABLE relinked (key INTEGER PRIMARY KEY);

-- Words as they are written, for what is quoted or excluded. `elsewhere` is the URL and the text of links to it.
CREATE VIRTUAL TABLE exact_words USING fts5(own, elsewhere, content = '', columnsize = 0, tokenize = 'ascii');

-- Stems. BM25 discounts a match by the length of its whole row, so titles and passages have tables of their own.
CREATE VIRTUAL TABLE page_words USING fts5(title, headings, keywords, text, url, anchors, content = '', tokenize = 'ascii');
CREATE VIRTUAL TABLE title_words USING fts5(title, content = '', tokenize = 'ascii');
CREATE VIRTUAL TABLE passage_words USING fts5(heading, text, content = '', tokenize = 'ascii');
