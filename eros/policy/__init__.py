"""Decisions, for the robot and for the server's walk. No I/O."""
