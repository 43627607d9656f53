"""Who is taken for a robot, by the gateway and by nginx."""

import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from eros.server.gateway.agents import Agent, agent_of, name_of
from tests.support.gateway import BROWSER, NGINX, ROBOT, fetch

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"
AGENTS = {
    Agent.CRAWLER: [
        ROBOT,
        "GoogleOther",
        f"Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X) {WEBKIT} (compatible; GoogleOther)",
        "anthropic-ai",
        "omgili/0.5 +http://omgili.com",
        "meta-externalagent/1.1",
        "Mozilla/5.0 (compatible; Linux x86_64; Mail.RU_Bot/2.0; +http://go.mail.ru/help/robots)",
        "testbot",
    ],
    Agent.FETCHER: [
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Claude-User/1.0)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Perplexity-User/1.0)",
        "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot",
        "facebookexternalhit/1.1",
        "Wget/1.21.3",
    ],
    Agent.BROWSER: [
        BROWSER,
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1)",
        f"Mozilla/5.0 (Linux; Android 9; HTC Butterfly) {WEBKIT}",
        f"Mozilla/5.0 (Linux; Android 14) {WEBKIT} MetaIAB Facebook",
    ],
    Agent.OTHER: [
        "",
        "git/2.39.5",
        "curl/8.5.0",
        "Mozilla/5.0 (compatible; Miniflux/2.2.0; +https://miniflux.app)",
        "Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)",
        "Mozilla/5.0 (compatible; Let's Encrypt validation server; +https://www.letsencrypt.org)",
        f"Mozilla/5.0 (Linux; Android 10; CUBOT X30) {WEBKIT}",
    ],
}


@pytest.mark.parametrize("agent", AGENTS)
def test_clients_are_told_apart(agent):
    assert [each for each in AGENTS[agent] if agent_of(each) is not agent] == []


def test_a_client_is_counted_under_its_own_name():
    agents = ROBOT, AGENTS[Agent.FETCHER][0], AGENTS[Agent.OTHER][3], BROWSER, "git/2.39.5", ""
    assert list(map(name_of, agents)) == [
        "Googlebot",
        "Claude-User",
        "Miniflux",
        "(browsers)",
        "git",
        "(unnamed)",
    ]


@pytest.mark.parametrize("form", ["by-user-agent.conf", "anonymous.conf"])
def test_nginx_diverts_just_those_that_the_gateway_takes_for_robots(daemons, tmp_path, form):
    lines = (NGINX / form).read_text() + "location / { return 200 $eros_candidate; }"
    nginx = daemons.nginx(tmp_path, lines)
    listed = [each for entry in CRAWLER_USER_AGENTS_DATA for each in entry["instances"][:1] if each.isascii()]
    for agent in [*listed, *(each for some in AGENTS.values() for each in some)]:
        is_diverted = fetch(nginx.port, "/", User_Agent=agent.strip(), Cookie="a=b").body == b"yes"
        assert is_diverted == agent_of(agent.strip()).is_robot, agent
