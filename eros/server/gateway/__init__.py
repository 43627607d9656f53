"""An HTTP door to the catalog, behind nginx, for crawlers that know nothing of EROS."""
