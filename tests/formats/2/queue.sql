PRAGMA application_id = 1163023185;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
CREATE TABLE requests ( id TEXT PRIMARY KEY, body BLOB NOT NULL, peer TEXT NOT NULL, local TEXT, destination TEXT, asked_at REAL NOT NULL );
INSERT INTO requests VALUES ('0b65ed44da6d978c22fe082de1e865ba', CAST('Site: http://example.org
Robot: eros
Type: T
Parts: title,bold,italic,h1,h2,h3,meta,anchors,ids,assets
Markdown: yes
Accept: zstd
Reply-Key: kmPAEuquwdNOQCC9ZsboYOwUHS9jJQAFJZOGvb0fW3M
Prefix: /
Cursor: fdb81a79ebd9.0615e13a1efc9817.9.0
' AS BLOB), '203.0.113.1:40002', '198.51.100.1', NULL, 4000007200.7530026);
