"""The web UI and its JSON API. The reactor only passes requests on: worker processes answer them."""
