"""Which proxy the environment names for a site."""

from collections.abc import Mapping
from ipaddress import ip_network
from typing import NamedTuple

from eros.core import urls
from eros.core.addresses import is_loopback, is_numeric, parse_ip
from eros.core.errors import UsageError
from eros.core.reasons import FailReason
from eros.core.responses import Headers
from eros.fetch.errors import FetchError
from eros.fetch.options import basic


class Proxy(NamedTuple):
    origin: str
    headers: Headers


class Proxies:
    def __init__(self, environment: Mapping[str, str]) -> None:
        def setting(name: str) -> str:
            return environment.get(name, environment.get(name.upper(), "")).strip()

        self._settings = {
            scheme: setting(f"{scheme}_proxy") or setting("all_proxy") for scheme in ("http", "https")
        }
        self._exempt = setting("no_proxy").lower().replace(",", " ").split()

    def covers(self, origin: str) -> bool:
        if not self._settings[origin.partition(":")[0]]:
            return False
        host = urls.host(origin).removesuffix(".")
        if is_loopback(host):
            return False
        return not any(_exempts(entry, host, urls.port(origin)) for entry in self._exempt)

    def choose(self, origin: str) -> Proxy | None:
        """A setting that we cannot use is an error: going direct instead might betray the user."""
        if not self.covers(origin):
            return None
        scheme = origin.partition(":")[0]
        setting = self._settings[scheme]
        try:
            url = urls.typed(setting if "://" in setting else f"http://{setting}")
        except UsageError:
            raise FetchError(FailReason.BAD_PROXY(scheme)) from None
        credentials = urls.credentials(url)
        return Proxy(urls.origin(url), (("proxy-authorization", basic(credentials)),) if credentials else ())


def _exempts(entry: str, host: str, port: int) -> bool:
    if entry == "*":
        return True
    if not is_numeric(entry):
        entry = entry.removesuffix(f":{port}")
    if not is_numeric(host):
        return f".{host}".endswith("." + entry.strip("*."))
    try:
        return parse_ip(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False
