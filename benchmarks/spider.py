"""The peer: Scrapy with all that it does not need turned off, keeping what an EROS summary keeps."""

import re
from collections import Counter
from urllib.parse import urljoin

from lxml import etree
from scrapy import Request, Spider

_HREFS = etree.XPath("//a/@href", smart_strings=False)
_KEYWORD = re.compile(r"\w{4,}")

SETTINGS = {
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_DELAY": 0,
    "ROBOTSTXT_OBEY": True,
    "LOG_LEVEL": "WARNING",
    **{f"{part}_ENABLED": False for part in ("COOKIES", "REFERER", "REMOTE_CONTROL", "TELNETCONSOLE")},
}


class Peer(Spider):
    name = "peer"
    custom_settings = SETTINGS

    def __init__(self, site):
        self._sites = tuple(site.split())
        super().__init__(start_urls=[each + "index.html" for each in self._sites])
        self._known = set(self.start_urls)  # A set is quicker than Scrapy's filter of requests.

    def parse(self, response):
        tree = response.selector.root
        hrefs = dict.fromkeys(href.partition("#")[0] for href in _HREFS(tree))
        links = [urljoin(response.url, href) for href in hrefs if href]
        etree.strip_elements(tree, "script", "style", with_tail=False)
        text = " ".join(tree.find("body").itertext())
        counts = Counter(_KEYWORD.findall(text.lower()))
        yield {
            "url": response.url,
            "title": tree.findtext(".//title"),
            "links": links,
            "keywords": [word for word, _ in counts.most_common(20)],
            "text": " ".join(text.split(maxsplit=50)[:50]),
        }
        for link in set(links) - self._known:
            if link.startswith(self._sites) and link.endswith(".html"):
                self._known.add(link)
                yield Request(link, dont_filter=True)
