"""Showing the warnings that EROS and Twisted log."""

from twisted.logger import LogEvent, LogLevel, formatEvent, globalLogBeginner

from eros.cli.terminal import say


def show_warnings() -> None:
    """A command calls this once, before it may upgrade a store or start the reactor."""
    globalLogBeginner.beginLoggingTo([_warn], redirectStandardIO=False)  # type: ignore[list-item]


def _warn(event: LogEvent) -> None:
    if event.get("log_level") in (LogLevel.warn, LogLevel.error, LogLevel.critical):
        say(f"eros: {formatEvent(event)}")
        if failure := event.get("log_failure"):
            for line in failure.getTraceback().splitlines():
                say(line)
