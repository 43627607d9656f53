"""Bytes and a URL become a digest; a digest and options become a record."""
