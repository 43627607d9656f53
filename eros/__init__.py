"""EROS, the Exclusive RObots Service."""

__version__ = "0.1.0"
