"""Reads the site, from files or from its web server, into the catalog."""
