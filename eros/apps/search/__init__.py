"""Full-text search of a crawl, from an index that follows its change log."""
