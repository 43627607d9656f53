"""Exports: a crawl's records as one stream, or as a folder of files."""

from eros.apps.export.formats import FORMATS, export

__all__ = ["FORMATS", "export"]
