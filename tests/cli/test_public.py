"""Flags and the names in JSON are promises to later releases: a change here breaks someone's script."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from eros.apps.stats import Stats
from eros.cli.main import _COMMANDS
from eros.cli.robot_status import RobotStatus
from eros.server.status import Status
from eros.taps import robot, server

STORE = "config state database"
SUMMARY = "type keywords words parts markdown select drop field"
RENDER = "render wait-for click render-timeout browser"
PACE = "delay delay-factor per-site connections timeout max-size contact ca-file no-eros patience"
SECRETS = "header auth login login-field cookies eros"
RULES = "depth skip-dynamic skip-extensions include exclude maze no-mazes"
CRAWL = f"""{STORE} {SUMMARY} {RENDER} {PACE} {SECRETS} {RULES} scope max-pages strategy topic assets purpose
    revisit revisit-min revisit-max revisit-every audit refresh history"""
PUBLISHED = f"config site start exclude ignore-nofollow select drop max-pages {RENDER}"
WALK = f"{PUBLISHED} root origin ca-file maze no-mazes delay-factor max-catalog"
FLAGS = {
    "add": f"{STORE} scope",
    "ask": f"config {SUMMARY} date patience",
    "check": f"""{STORE} {RENDER} {PACE} {SECRETS} scope ignore offline base root-dir clean-urls no-mazes
        format json""",
    "crawl": CRAWL,
    "demo": "",
    "doctor": "config sample patience ca-file json",
    "export": f"{STORE} format out all since chunk-size",
    "get": f"config {SUMMARY} {RENDER} {PACE} {SECRETS} date purpose audit",
    "graph export": f"{STORE} edges format by collected out",
    "graph rank": f"{STORE} edges damping iterations limit scores alpha json",
    "graph simulate": f"{STORE} edges damping strategy topic top start max-pages out json",
    "mcp": f"{STORE} {RENDER} {PACE} {RULES} audit allow-crawl",
    "notify": "config state",
    "preview": f"{WALK} robot json",
    "publish": f"{PUBLISHED} out markdown",
    "search": f"{STORE} limit page alpha semantic model json",
    "serve": f"{STORE} web alpha",
    "stats": f"{STORE} hosts json",
    "status": f"{STORE} json prometheus check",
    "why": f"{STORE} json",
    "eros-robot": f"{CRAWL} role port interface web",
    "eros-server": f"""{WALK} rescan rescan-max max-age state port interface gateway feed-files
        idle priority allow trust deny shield allowance max-requests max-sender-requests max-megabytes
        max-sender-megabytes max-queue max-sender-queue max-outbox max-sender-outbox""",
}
NAMES = {
    RobotStatus: """kind running pages urls sites robots destinations open_requests eros_bytes page_bytes
        dropped_parcels top_sites freshness age""",
    Stats: "pages static dynamic sizes types statuses languages depths hosts top_hosts mazes",
    Status: """kind running site key robots_line gate_open gate_closed_at queued parcels catalog source fault
        problems origin_requests last_pass_at oldest_copy_at last_read_at truncated requests refusals
        bytes_sent page_bytes dropped gateway gateway_bytes passed saved robots notices""",
}


def commands():
    for name in _COMMANDS:
        command = import_module(f"eros.cli.{name}").command
        for action, each in getattr(command, "commands", {"": command}).items():
            yield f"{name} {action}".strip(), each
    for tap in robot, server:
        yield tap.Options.command.name, tap.Options.command


def test_the_flags_are_these():
    found = {
        name: {each.opts[0][2:] for each in command.params if each.opts[0].startswith("--")}
        for name, command in commands()
    }
    assert found == {name: set(flags.split()) for name, flags in FLAGS.items()}


def test_the_manual_names_every_flag():
    manual = "".join(path.read_text() for path in Path(__file__).parents[2].glob("docs/*.md"))
    assert set(" ".join(FLAGS.values()).split()) <= set(re.findall(r"--([a-z-]+)", manual))


@pytest.mark.parametrize("kind", NAMES, ids=lambda kind: kind.__name__)
def test_the_names_in_json_are_these(kind):
    assert set(kind.__struct_encode_fields__) == set(NAMES[kind].split())
