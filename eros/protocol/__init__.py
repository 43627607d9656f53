"""The wire protocol, as `docs/protocol.md` specifies it. No I/O: the time is an argument."""
