"""The asking side of the protocol, on a real socket."""
