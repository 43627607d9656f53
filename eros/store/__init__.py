"""All of the robot's SQL."""
