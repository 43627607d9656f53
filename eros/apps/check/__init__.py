"""The link check: the robot reads a site and asks for all that it links to, and the store is then judged."""

from eros.apps.check.findings import Finding, Report, judge
from eros.apps.check.gathering import gather
from eros.apps.check.subject import BuiltSite, Subject
from eros.apps.check.wording import describe, summarize

__all__ = ["BuiltSite", "Finding", "Report", "Subject", "describe", "gather", "judge", "summarize"]
