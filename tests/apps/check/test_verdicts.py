import pytest

from eros.apps.check.verdicts import follow
from eros.store.checks import LastTry


@pytest.mark.parametrize(
    ("reason", "verdict"),
    [
        ("robots.txt answered HTTP 503", "unchecked"),
        ("too large: over 32 MiB", "unchecked"),
        ("10.0.0.1 is not a public address", "unchecked"),
        ("printer is not a public name", "unchecked"),
        ("the proxy set for https is not an http or https URL", "unchecked"),
        ("proxy: connection refused", "unchecked"),
        ("the proxy refused a tunnel (HTTP 403)", "unchecked"),
        ("HTTP 500 (10 requests in a row have failed)", "unchecked"),
        ("the site asks robots to come back later", "unchecked"),
        ("the site asks robots to come back later (HTTP 429)", "unchecked"),
        ("HTTP 403", "unchecked"),
        ("HTTP 503", "broken"),
        ("connection refused", "broken"),
        ("left alone, by --offline or --ignore", None),
    ],
)
def test_the_reasons_that_the_first_release_stored_are_understood(reason, verdict):
    assert follow("http://a.test/", lambda url: LastTry(error=reason, was_asked=True)).verdict == verdict
