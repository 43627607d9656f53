"""`eros doctor`."""

from pathlib import Path

import click

from eros.apps.doctor import Doctor, Finding
from eros.cli.config import Parsed, number, option, whole
from eros.cli.running import run
from eros.cli.store_options import json_option, shared_config
from eros.cli.terminal import print_json
from eros.core import urls
from eros.core.text import printable
from eros.fetch import FetchOptions
from eros.runtime.tasks import Reactor


@click.command("doctor")
@click.argument("url", type=Parsed("URL", urls.typed))
@shared_config
@option("--sample", "Pages to read by both doors.", type=whole(50_000), default=40)
@option(
    "--patience", "The longest wait for the server.", type=number(86400, 1), metavar="SECONDS", default="60"
)
@option("--ca-file", "More certificates to trust.", type=click.Path(path_type=Path), metavar="FILE")
@json_option
def command(url: str, sample: int, patience: float, ca_file: Path | None, as_json: bool) -> None:
    """Checks the robots.txt line, the UDP port, the key, and a sample of pages through both doors."""

    async def examine(reactor: Reactor) -> bool:
        failed = False
        doctor = Doctor(
            reactor, urls.origin(url), FetchOptions(ca_file=ca_file, cookies=False), sample, patience
        )
        async for finding in doctor.examine():
            (print_json if as_json else _show)(finding)
            failed |= finding.verdict == "failed"
        return failed

    if run(examine):
        raise click.exceptions.Exit(1)


def _show(finding: Finding) -> None:
    click.echo(printable(f"{finding.verdict:<9}{finding.check:<12}{finding.detail}"))
    if finding.remedy:
        click.echo(printable(f"{'':<9}{'remedy':<12}{finding.remedy}"))
