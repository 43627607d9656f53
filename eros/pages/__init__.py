"""Reading pages by HTTP, for the robot and the server alike: pace, fetch, parse, judge."""
