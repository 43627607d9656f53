"""Ranking, exporting and replaying a link graph."""
