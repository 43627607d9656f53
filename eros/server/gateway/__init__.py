"""Serves the catalog by HTTP, behind nginx, for crawlers that know nothing of EROS."""
