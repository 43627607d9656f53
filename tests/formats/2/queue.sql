PRAGMA application_id = 1163023185;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
CREATE TABLE requests ( id TEXT PRIMARY KEY, body BLOB NOT NULL, peer TEXT NOT NULL, local TEXT, destination TEXT, asked_at REAL NOT NULL );
INSERT INTO requests VALUES ('7c553e779a3d72df7678d20436a47622', CAST('Site: http://example.org
Robot: eros
Type: T
Data-Type: T
Keywords: 0
Words: 0
Parts: title,bold,italic,h1,h2,h3,meta,anchors,ids,assets,data
Accept: zstd
Reply-Key: DYh-v6lvOu22PZd56-4LVuXeh1wPAd2YNuPbrH9KMco
Prefix: /
Cursor: 0f0fec82704b.108b9e2c56536bc2.9.0
' AS BLOB), '203.0.113.1:40002', '198.51.100.1', NULL, 4000007200.7530026);
