"""The link check: files are read from the disk, the robot asks for all else, and each link is then judged."""
