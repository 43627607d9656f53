"""What `twistd` loads."""
