-- One body of SQL for SQLite and PostgreSQL. Times are seconds since 1970. `site` and `id` are hashes of an
-- origin and of a URL, so that any length can be indexed and the large tables can be sharded by site.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A robot's leases last while its row does.
CREATE TABLE robots (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    heard DOUBLE PRECISION NOT NULL,  -- on the database's clock
    connections INTEGER NOT NULL DEFAULT 1,
    room INTEGER NOT NULL DEFAULT 0,  -- the most hosts that it can hold
    hosts INTEGER NOT NULL DEFAULT 0,
    reserved BIGINT NOT NULL DEFAULT 0  -- its part of what is left of --max-pages
);

CREATE TABLE hosts (
    host TEXT PRIMARY KEY,
    owner TEXT,
    fence BIGINT NOT NULL DEFAULT 0,  -- grows with each new owner; a write must name the present one
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX hosts_by_owner ON hosts (owner) WHERE owner IS NOT NULL;

CREATE TABLE addresses (
    host TEXT NOT NULL,
    address TEXT NOT NULL,
    first_seen DOUBLE PRECISION NOT NULL,
    last_seen DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (host, address)
);

CREATE TABLE sites (
    site BIGINT PRIMARY KEY,
    origin TEXT COLLATE "C" NOT NULL,
    host TEXT NOT NULL,
    trust INTEGER NOT NULL,
    reach INTEGER NOT NULL,
    due DOUBLE PRECISION,  -- when it has work; null if it has none
    revisit_at DOUBLE PRECISION,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    change BIGINT NOT NULL DEFAULT 0,
    pages BIGINT NOT NULL DEFAULT 0,
    robots_at DOUBLE PRECISION,  -- null when robots.txt must be read again
    robots_failures INTEGER NOT NULL DEFAULT 0,
    door TEXT,
    note TEXT,
    eros_after DOUBLE PRECISION NOT NULL DEFAULT 0,
    eros_bytes BIGINT NOT NULL DEFAULT 0,
    eros_stands_for BIGINT NOT NULL DEFAULT 0,
    probe TEXT,  -- the traits of its answers for made-up URLs, as JSON; null until one is asked for
    robots BYTEA
);
CREATE INDEX sites_by_due ON sites (due) WHERE due IS NOT NULL;
CREATE INDEX sites_by_revisit ON sites (revisit_at) WHERE revisit_at IS NOT NULL;

-- A folder that the crawl covers, and its feed.
CREATE TABLE scopes (
    site BIGINT NOT NULL,
    id BIGINT NOT NULL,
    prefix TEXT NOT NULL,
    cursor TEXT,
    wanted_at DOUBLE PRECISION,  -- since when it is to be read; null once it has been
    begun_for DOUBLE PRECISION,  -- the wanted_at for which the reading under way began
    read_at DOUBLE PRECISION,
    revisit_at DOUBLE PRECISION,
    PRIMARY KEY (site, id)
);
CREATE INDEX scopes_wanted ON scopes (site, length(prefix)) WHERE wanted_at IS NOT NULL;

CREATE TABLE urls (
    site BIGINT NOT NULL,
    id BIGINT NOT NULL,
    url TEXT COLLATE "C" NOT NULL,
    state TEXT NOT NULL,  -- pending, selected, requested, received; or failed, skipped
    cause TEXT,  -- the kind of reason, which says what may undo it: scope, link, strategy, rule, limit, passing
    reason TEXT,
    failed_status INTEGER,
    role TEXT NOT NULL,
    depth INTEGER,
    referrer TEXT,
    score DOUBLE PRECISION NOT NULL,
    hops INTEGER NOT NULL,
    start TEXT,
    urgent INTEGER NOT NULL DEFAULT 0,  -- a start URL, or the next hop of a redirect
    relink INTEGER NOT NULL DEFAULT 0,  -- its links are to be offered again: it is nearer than it was
    fed INTEGER NOT NULL DEFAULT 0,  -- a feed keeps its record fresh
    by_http INTEGER NOT NULL DEFAULT 0,  -- the server said "use HTTP"
    request TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    tried_at DOUBLE PRECISION,
    retry_at DOUBLE PRECISION,
    first_at DOUBLE PRECISION,
    checked_at DOUBLE PRECISION,  -- null until it has a record
    visits INTEGER NOT NULL DEFAULT 0,  -- after the first
    changes INTEGER NOT NULL DEFAULT 0,
    revisit_at DOUBLE PRECISION,
    PRIMARY KEY (site, id)
);
CREATE INDEX urls_pending ON urls (site, urgent DESC, score DESC, length(url), id) WHERE state = 'pending';
CREATE INDEX urls_in_hand ON urls (site) WHERE state IN ('selected', 'requested');
CREATE INDEX urls_to_retry ON urls (site, retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX urls_to_revisit ON urls (site, revisit_at) WHERE revisit_at IS NOT NULL;
CREATE INDEX urls_out_of_scope ON urls (site) WHERE cause = 'scope';
CREATE INDEX urls_to_relink ON urls (site, depth) WHERE relink = 1;

CREATE TABLE records (
    site BIGINT NOT NULL,
    id BIGINT NOT NULL,
    url TEXT COLLATE "C" NOT NULL,
    change BIGINT NOT NULL,
    status INTEGER,
    twin BIGINT,  -- the duplicate key; null without content
    canonical BIGINT,
    gist BIGINT,
    titled BIGINT,  -- a hash of the title, where near twins are looked for
    sketched INTEGER NOT NULL DEFAULT 0,
    sketch BYTEA,
    conditions TEXT,  -- the headers of a conditional request, as JSON
    record BYTEA NOT NULL,  -- JSON
    PRIMARY KEY (site, id)
);
CREATE INDEX records_by_change ON records (site, change);
CREATE INDEX records_by_twin ON records (twin) WHERE twin IS NOT NULL;
CREATE INDEX records_by_canonical ON records (canonical) WHERE canonical <> id;
CREATE INDEX records_by_gist ON records (site, gist) WHERE gist IS NOT NULL;
CREATE INDEX records_by_title ON records (titled, sketched) WHERE titled IS NOT NULL;

-- The last change that rewrote one of this site's pages with this duplicate key, while others had it too.
CREATE TABLE partings (
    site BIGINT NOT NULL,
    twin BIGINT NOT NULL,
    change BIGINT NOT NULL,
    PRIMARY KEY (site, twin)
);

CREATE TABLE bands (
    site BIGINT NOT NULL,
    id BIGINT NOT NULL,
    band BIGINT NOT NULL,
    PRIMARY KEY (site, id, band)
);
CREATE INDEX bands_by_band ON bands (band);

-- When a page was found changed. `hash` is null when it had lost its content.
CREATE TABLE history (
    site BIGINT NOT NULL,
    id BIGINT NOT NULL,
    change BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    hash TEXT,
    PRIMARY KEY (site, id, change)
);
CREATE INDEX history_by_time ON history (at);

CREATE TABLE requests (
    site BIGINT NOT NULL,
    request TEXT NOT NULL,
    "order" TEXT NOT NULL,  -- JSON
    destination TEXT,  -- the robot that pulls its parcel; null for the site's own
    brief TEXT,  -- JSON: how the destination is to store it
    queued INTEGER NOT NULL DEFAULT 0,  -- the destination has heard that the server is busy
    PRIMARY KEY (site, request)
);
CREATE INDEX requests_by_destination ON requests (destination) WHERE destination IS NOT NULL;

-- What a destination has stored, until the site's own robot has read it.
CREATE TABLE reports (
    site BIGINT NOT NULL,
    request TEXT NOT NULL,
    report TEXT NOT NULL,  -- JSON
    PRIMARY KEY (site, request)
);

-- Most sites have a row or two. A planner that knew it would look for some ids by reading a site whole.
ALTER TABLE urls ALTER site SET STATISTICS 0;
ALTER TABLE records ALTER site SET STATISTICS 0;
ALTER TABLE scopes ALTER site SET STATISTICS 0;
ALTER TABLE bands ALTER site SET STATISTICS 0;
