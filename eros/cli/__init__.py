"""The `eros` command and the options of both daemons. Wiring alone."""
