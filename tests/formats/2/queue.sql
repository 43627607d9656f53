PRAGMA application_id = 1163023185;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
CREATE TABLE requests ( id TEXT PRIMARY KEY, body BLOB NOT NULL, peer TEXT NOT NULL, local TEXT, destination TEXT, asked_at REAL NOT NULL );
INSERT INTO requests VALUES ('e4bc4ec6cd116d2c01a8bfe7a60eafbb', CAST('Site: http://example.org
Robot: eros
Type: T
Parts: title,bold,italic,h1,h2,h3,meta,anchors,ids,assets
Markdown: yes
Accept: zstd
Reply-Key: -7s7onKhUV_fYzArg8sn4RxvCssREfHqCNKoVOI5ngs
Prefix: /
Cursor: c76b099bd705.0615e13a1efc9817.9.0
' AS BLOB), '203.0.113.1:40002', '198.51.100.1', NULL, 4000007200.7530026);
