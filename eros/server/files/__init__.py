"""The feed as files, made from the catalog: by `eros publish`, and for the gateway."""
