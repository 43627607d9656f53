"""What an operator publishes, and within which bounds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from eros.core import urls
from eros.core.limits import MIB
from eros.core.option_types import Option, flag, number, path, scaled, seconds, whole
from eros.core.options import Selectors
from eros.policy.maze_options import MazeOptions
from eros.policy.rendering import RenderOptions
from eros.policy.revisit import DAY, Revisits

_YEAR = 365 * 24 * 3600


@dataclass(frozen=True)
class PublisherOptions:
    """Exactly one of `root` and `origin` is given.

    A root that `is_hosted` is served by a static host, at the path `folder` of the site.
    """

    site: Annotated[str, Option("The site as visitors know it: https://example.org", "URL", urls.typed)]
    root: Annotated[Path | None, path("Read pages from this wholly public folder.", "DIR")] = None
    origin: Annotated[
        str | None, Option("Read pages from the web server at this address.", "URL", urls.typed)
    ] = None
    ca_file: Annotated[Path | None, path("Certificates to trust for an https origin.")] = None
    start: Annotated[
        tuple[str, ...], Option("Also publish what is reached from this URL or path.", "URL", repeats=True)
    ] = ()
    exclude: Annotated[tuple[str, ...], Option("Withhold the paths that match.", "GLOB", repeats=True)] = ()
    mazes: MazeOptions = field(default_factory=MazeOptions)
    ignore_nofollow: Annotated[bool, flag("Follow the links of pages that say nofollow, as cgit's do.")] = (
        False
    )
    selectors: Selectors = field(default_factory=Selectors)
    rendering: RenderOptions = field(default_factory=RenderOptions)
    rescan: Annotated[float, seconds("The least time between two looks at a page.", _YEAR)] = 300
    rescan_max: Annotated[
        float, seconds("A page of an origin that does not change is read ever less often, up to this.", _YEAR)
    ] = DAY
    delay_factor: Annotated[
        float, number("Pause for this many times the origin's response time, or more while busy.", 1000)
    ] = 3
    max_pages: Annotated[int, whole("URLs in the catalog.", 10**9)] = 1_000_000
    catalog_bytes: Annotated[int, scaled("Mebibytes of catalog on disk.", 10**9, name="max_catalog")] = (
        10_240 * MIB
    )
    max_age: Annotated[
        float,
        seconds("The gateway serves no copy older than this, or than --rescan if that is longer.", _YEAR),
    ] = 3600
    folder: str = "/"
    is_hosted: bool = False

    @property
    def reads_everything(self) -> bool:
        """Whether a pass reads every page, due or not. A look at a file costs next to nothing."""
        return self.root is not None or not self.rescan

    @property
    def revisits(self) -> Revisits:
        longest = self.rescan if self.reads_everything else max(self.rescan, self.rescan_max)
        return Revisits("proportional", shortest=self.rescan, longest=longest, every=self.rescan)
