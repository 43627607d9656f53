"""The crawler: frontier, door, record, store."""
