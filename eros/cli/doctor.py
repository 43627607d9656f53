"""`eros doctor`."""

from typing import Annotated

import click

from eros.apps.doctor import Diagnosis, Doctor
from eros.cli.commands import AsJson, command_of
from eros.cli.running import run
from eros.cli.terminal import print_json
from eros.core import urls
from eros.core.option_types import argument, seconds, whole
from eros.core.text import printable
from eros.fetch import FetchOptions
from eros.fetch.options import CaFile
from eros.runtime.tasks import Reactor


@command_of("doctor")
def command(
    url: Annotated[str, argument("URL", urls.typed)],
    sample: Annotated[int, whole("Pages to read by both doors.", 50_000)] = 40,
    patience: Annotated[float, seconds("The longest wait for the server.", 86400, 1)] = 60,
    ca_file: CaFile = None,
    as_json: AsJson = False,
) -> None:
    """Checks the robots.txt line, the UDP port and key or the files, some pages, and the gateway."""

    async def examine(reactor: Reactor) -> bool:
        failed = False
        doctor = Doctor(reactor, url, FetchOptions(ca_file=ca_file, cookies=False), sample, patience)
        async for finding in doctor.examine():
            (print_json if as_json else _show)(finding)
            failed |= finding.verdict == "failed"
        return failed

    if run(examine):
        raise click.exceptions.Exit(1)


def _show(finding: Diagnosis) -> None:
    click.echo(printable(f"{finding.verdict:<9}{finding.check:<12}{finding.detail}"))
    for pair in finding.differences:
        for door, passage in zip(("EROS has", "site has"), pair, strict=True):
            click.echo(printable(f"{'':<9}{door:<12}{passage}"))
    if finding.remedy:
        click.echo(printable(f"{'':<9}{'remedy':<12}{finding.remedy}"))
