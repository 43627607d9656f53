"""Programs that read the store, or drive the two services."""
