"""Values and rules that every other package shares. No I/O."""
