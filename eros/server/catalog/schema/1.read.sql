-- What `eros status` asks of a catalog that no server of this release has opened yet.
CREATE VIEW entries AS SELECT *, read_at AS confirmed_at FROM stored.entries;
CREATE VIEW passes AS SELECT *, started + worked AS ended FROM stored.passes;
