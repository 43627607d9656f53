"""All of the robot's SQL. A function that takes a connection runs inside its caller's transaction."""
