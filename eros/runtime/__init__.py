"""What both daemons need from Twisted and Linux."""
