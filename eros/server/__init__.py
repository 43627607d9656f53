"""The sidecar beside a web server."""
