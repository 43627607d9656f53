-- Whatever a run takes up when it begins is found by an index, so that a large frontier costs it nothing.

ALTER TABLE records RENAME COLUMN twin TO content_key;  -- which duplicates share
ALTER TABLE records RENAME COLUMN conditions TO validators;  -- with the headers that direct robots
ALTER TABLE partings RENAME TO former_keys;
ALTER TABLE former_keys RENAME COLUMN twin TO content_key;
ALTER TABLE requests RENAME COLUMN brief TO choices;

-- 1 if the crawl has been to the site with credentials. Version 1 kept no note of it, so a site whose
-- pages came by HTTP has -1 until they have all been read again.
ALTER TABLE sites ADD COLUMN has_login INTEGER NOT NULL DEFAULT 0;
UPDATE sites SET has_login = -1 WHERE pages > 0 AND coalesce(door, 'http') = 'http';
-- JSON: the feeds that its pages link to, and how far their audit has come.
ALTER TABLE sites ADD COLUMN feeds TEXT;
-- Since when all its pages have seemed to be missing.
ALTER TABLE sites ADD COLUMN vanished_at DOUBLE PRECISION;
CREATE INDEX sites_with_records ON sites (due) WHERE change > 0;
-- Sites that --max-pages held back now wait for the next run, at a time that never comes.
UPDATE sites SET due = 1e18
WHERE due IS NULL AND (SELECT 1 FROM urls WHERE urls.site = sites.site AND state = 'pending' LIMIT 1) = 1;

-- `state` and `cause` together are one of the states in policy/states.py.
DROP INDEX urls_to_retry;
DROP INDEX urls_out_of_scope;
UPDATE urls SET cause = NULL WHERE cause IS NOT NULL AND state NOT IN ('failed', 'skipped');
UPDATE urls SET cause = CASE WHEN retry_at IS NULL THEN 'passing' ELSE 'retry' END
WHERE state = 'failed' AND (start IS NOT NULL OR retry_at IS NOT NULL);
-- Version 1 gave a page up when its worker died once, which may have been no fault of the page's.
UPDATE urls SET cause = 'passing'
WHERE state = 'failed' AND cause IS NULL AND reason = 'crashed the process that read it';
UPDATE urls SET cause = 'login' WHERE state = 'received' AND start IS NOT NULL
    AND (SELECT status FROM records WHERE records.site = urls.site AND records.id = urls.id) = 401;
CREATE INDEX urls_by_cause ON urls (cause, site, retry_at) WHERE cause IS NOT NULL;
CREATE INDEX urls_to_refresh ON urls (site, urgent DESC, score DESC, length(url), id)
WHERE state = 'pending' AND checked_at IS NOT NULL;

-- A sitemap is read only when no page is pending.
UPDATE urls SET urgent = -1 WHERE role = 'sitemap' AND urgent = 0;

ALTER TABLE history ADD COLUMN edit BYTEA;  -- JSON: how it differed from the version before

-- The files that the crawl holds of each feed that it reads as files.
CREATE TABLE feed_files (
    site BIGINT NOT NULL,
    scope BIGINT NOT NULL,
    name TEXT NOT NULL,
    content BYTEA NOT NULL,  -- a list as it was published; for a shard, fingerprints of its pages as JSON
    read_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (site, scope, name)
);

-- What robots told one another is in another form, and none is at work.
UPDATE requests SET destination = NULL, choices = NULL;
DELETE FROM reports;

-- What is known of the site's mazes, as JSON.
ALTER TABLE sites ADD COLUMN mazes TEXT;
