"""The one HTTP client, for the robot and for a server that reads through its origin."""
