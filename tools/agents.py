"""Writes the robots' names from the package crawler-user-agents into the gateway's table and nginx's files.

    pip install --upgrade crawler-user-agents && python -m tools.agents

All are written at once, and neither program reads the package, so that they cannot drift apart.
"""

import re
from importlib.metadata import version
from pathlib import Path

from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from eros.server.gateway.agents import ROBOT_WORDS, TABLE, Agent

NGINX = Path(__file__).parents[1] / "etc" / "nginx"

_CRAWLER_TAGS = {"search-engine", "ai-crawler", "archiver", "academic", "advertising"}
# The list's tags do not say whether a person has asked for the page, nor whether a library is for crawling.
_FETCHERS = re.compile(r"User\b|[fF]etcher|NotebookLM|Deep-Research|DuckAssist|Citoid|Zotero|Aloud|Verifi")
_CRAWLERS = {"HTTrack", "colly", "larbin", "mail\\.ru", "meta-externalagent\\/", "TikTokSpider"}
# Some listed names are also those of phones, and of browsers inside apps. A robot that poses as Mozilla and
# means to be known says more: that it is only compatible, where to read about it, or what it is.
_BROWSER = rf"^Mozilla/(?!.*(?:compatible(?!; MSIE)|http|@|{ROBOT_WORDS}))"
# nginx takes no word of more than 4,096 bytes.
_PATTERN_BYTES = 3000


def agent_of(entry: dict) -> Agent | None:
    pattern, tags = entry["pattern"], set(entry["tags"])
    if pattern in _CRAWLERS:
        return Agent.CRAWLER
    if "social-preview" in tags or (tags & _CRAWLER_TAGS and _FETCHERS.search(pattern)):
        return Agent.FETCHER
    if tags & _CRAWLER_TAGS:
        return Agent.CRAWLER
    if "feed-reader" in tags:
        return Agent.OTHER
    if "monitoring" in tags:  # Those that call themselves robots mostly watch the news, and may have copies.
        return Agent.FETCHER if re.search(ROBOT_WORDS, pattern) else Agent.OTHER
    # This tag also covers webhooks and WordPress itself. Crawlers give their address after a plus sign.
    return Agent.CRAWLER if "seo" in tags and any("+http" in each for each in entry["instances"]) else None


def rows() -> list[tuple[Agent, str]]:
    """In the order in which they are tried."""
    names = {
        Agent.OTHER: ["(?i:cubot|uptime)"],
        Agent.BROWSER: [_BROWSER],
        Agent.FETCHER: ["(?i:wget)"],
        Agent.CRAWLER: [ROBOT_WORDS],
    }
    for entry in CRAWLER_USER_AGENTS_DATA:
        agent = agent_of(entry)
        if agent and not (agent is Agent.CRAWLER and re.search(ROBOT_WORDS, entry["pattern"])):
            names[agent].append(entry["pattern"])
    return [(agent, pattern) for agent, patterns in names.items() for pattern in _joined(patterns)]


def _joined(patterns: list[str]) -> list[str]:
    joined = patterns[:1]
    for pattern in patterns[1:]:
        if len(joined[-1]) + len(pattern) < _PATTERN_BYTES:
            joined[-1] += f"|{pattern}"
        else:
            joined.append(pattern)
    return joined


def main() -> None:
    source = f"crawler-user-agents {version('crawler-user-agents')}"
    credit = (
        f"# `python -m tools.agents` writes these names from {source}\n"
        "# (MIT licence, copyright 2017 Martin Monperrus).\n"
    )
    TABLE.write_text(credit + "".join(f"{agent.value} {pattern}\n" for agent, pattern in rows()))
    # Browsers come first here, so that a person's request costs one short pattern.
    lines = []
    for agent, pattern in sorted(rows(), key=lambda row: row[0] is not Agent.BROWSER):
        setting = "$eros_candidate yes" if agent.is_robot else "$eros_agent -"
        lines.append(f'if ($eros_agent ~ "{pattern}") {{ set {setting}; }}\n')
    names = re.compile(r"(?m)^# `python -m tools\.agents`.*\n(?:.+\n)*")
    for file in NGINX / "by-user-agent.conf", NGINX / "anonymous.conf":
        file.write_text(names.sub(lambda _: credit + "".join(lines), file.read_text()))


if __name__ == "__main__":
    main()
