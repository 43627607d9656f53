"""EROS for Scrapy, with one setting: `ADDONS = {"eros.scrapy.Addon": 0}`."""

from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from eros.robot.options import RobotOptions

__all__ = ["Addon"]

# After all of Scrapy's own, so that a request comes with its cookies, credentials and proxy, and has been
# past the offsite filter, robots.txt and the cache; but before the downloader's delays and timeout.
_PLACE = 950


class Addon:
    """Gets an unchanged spider's pages through EROS wherever robots.txt offers it."""

    def update_settings(self, settings: BaseSettings) -> None:
        if not settings.getbool("TWISTED_REACTOR_ENABLED", True):
            raise NotConfigured("EROS needs a Twisted reactor, and TWISTED_REACTOR_ENABLED is off")
        settings.set("EROS_PATIENCE", RobotOptions.patience, "addon")
        settings["DOWNLOADER_MIDDLEWARES"].setdefault("eros.scrapy.middleware.Middleware", _PLACE)
