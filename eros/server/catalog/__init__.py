"""What the server knows of each URL of the site, and the parcels that are made from it."""
