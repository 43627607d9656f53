"""`eros get`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from eros.apps.get import get_pages
from eros.cli.commands import command_of
from eros.cli.progress import show_progress
from eros.cli.running import run
from eros.cli.starts import Pages, read_starts
from eros.cli.terminal import print_record
from eros.core.errors import UsageError
from eros.robot.options import GetOptions
from eros.robot.success import require_success
from eros.runtime.spare import SpareWorker
from eros.store.location import Location
from eros.store.reader import reading


@command_of("get")
def command(pages: Pages, options: GetOptions) -> None:
    """Prints the records of these pages, and of the redirects on the way to them, an object a line."""
    if not (starts := list(read_starts(pages))):
        raise UsageError("the list holds no URL")
    spare = SpareWorker()
    with TemporaryDirectory(prefix="eros-") as state:
        location = Location(Path(state))
        robot = run(lambda reactor: get_pages(starts, options, reactor, location, show_progress, spare))
        with reading(location, duplicates=False) as reader:
            for start in starts:
                for record in reader.follow(start.url):
                    print_record(record)
        require_success(location, starts, robot.tally, needs_page=False)
