"""The server's side of the UDP protocol: requests are queued, answered in turn and kept until pulled."""
