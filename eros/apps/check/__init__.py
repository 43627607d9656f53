"""The link check: the robot reads a site and asks for all that it links to, and the store is then judged."""
