"""What kind of client a User-Agent says that it is."""

import re
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path

# Each line has a kind and a pattern, and the first that matches counts. nginx's files have the same ones.
TABLE = Path(__file__).with_name("agents.txt")
# What a robot calls itself, whether or not it is in the table.
ROBOT_WORDS = "(?i:bot|crawl|spider|slurp|scrapy|archiver|externalagent)"

# Real ones are shorter, and each character is tried against hundreds of names.
_LONGEST = 512
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")


class Agent(Enum):
    CRAWLER = "crawler"
    FETCHER = "fetcher"  # It reads a page because a person asked: an assistant, a link's preview, wget.
    BROWSER = "browser"
    OTHER = "other"  # git, curl, a feed reader, a monitor

    @property
    def is_robot(self) -> bool:
        return self in (Agent.CRAWLER, Agent.FETCHER)


def agent_of(user_agent: str) -> Agent:
    return _look_up(user_agent[:_LONGEST])


def name_of(user_agent: str) -> str:
    """What a client is counted under: the word that shows it to be a robot, or else its product."""
    agent, words = agent_of(user_agent), _WORD.findall(user_agent[:_LONGEST])
    if agent is Agent.BROWSER:
        return "(browsers)"
    if user_agent.startswith("Mozilla/"):
        words = _WORD.findall(user_agent[:_LONGEST].partition("compatible;")[2]) or words
    names = (word for word in words if agent.is_robot and _look_up(word).is_robot)
    return str(next(names, words[0] if words else "(unnamed)"))


@lru_cache(maxsize=1024)
def _look_up(user_agent: str) -> Agent:
    return next((agent for agent, pattern in _table() if pattern.search(user_agent)), Agent.OTHER)


@cache
def _table() -> list[tuple[Agent, re.Pattern[str]]]:
    rows = (line.split(" ", 1) for line in TABLE.read_text().splitlines() if not line.startswith("#"))
    return [(Agent(kind), re.compile(pattern)) for kind, pattern in rows]
