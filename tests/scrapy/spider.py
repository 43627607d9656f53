"""A spider that knows nothing of EROS. Takes `[settings, requests]` as JSON, and prints `[items, stats]`."""

import json
import sys

import scrapy
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess

QUIET = {"LOG_LEVEL": "WARNING", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
settings, requests = json.loads(sys.argv[1])
items = {}


class Everything(scrapy.Spider):
    name = "everything"
    allowed_domains = ("127.0.0.1",)

    async def start(self):
        for request in requests:
            yield scrapy.Request(**request, errback=self.failed, dont_filter=True)

    def parse(self, response):
        kind = type(response).__name__, response.headers["Content-Type"].decode()
        items[response.url] = response.status, *kind, response.body.hex(), response.meta.get("redirect_urls")
        if isinstance(response, scrapy.http.HtmlResponse):
            yield from response.follow_all(css="a", errback=self.failed)

    def failed(self, failure):
        items[failure.request.url] = failure.type.__name__
        if failure.check(AttributeError, TypeError, KeyError):  # a bug, not a failed download
            failure.printTraceback(sys.stderr)


process = (CrawlerProcess if "TWISTED_REACTOR" in settings else AsyncCrawlerProcess)(QUIET | settings)
crawler = process.create_crawler(Everything)
process.crawl(crawler)
process.start()
print(json.dumps([items, crawler.stats.get_stats()], default=str))
