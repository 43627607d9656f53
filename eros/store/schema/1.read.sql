CREATE VIEW records AS SELECT *, twin AS content_key FROM stored.records;
CREATE VIEW former_keys AS SELECT *, twin AS content_key FROM stored.partings;
CREATE VIEW history AS SELECT *, NULL AS edit FROM stored.history;
