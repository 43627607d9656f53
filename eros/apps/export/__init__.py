"""Exports: a crawl's records as one stream, or as a folder of files."""
