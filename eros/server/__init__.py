"""The server, which runs beside a web server and gives its pages to robots."""
