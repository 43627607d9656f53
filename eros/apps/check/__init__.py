"""The link check: the robot reads a site and asks for all that it links to, and the store is then judged."""

from eros.apps.check.crawling import crawl
from eros.apps.check.findings import CheckReport, Finding, judge
from eros.apps.check.targets import BuiltSite, CheckTarget
from eros.apps.check.text import describe, summarize

__all__ = ["BuiltSite", "CheckReport", "CheckTarget", "Finding", "crawl", "describe", "judge", "summarize"]
