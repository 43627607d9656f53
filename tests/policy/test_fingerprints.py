import pytest

from eros.core.records import Record
from eros.policy.fingerprints import Fingerprint, objection

URL = "https://example.org/"


@pytest.mark.parametrize(("status", "is_sound"), [(200, True), (404, False)])
def test_a_rendered_page_is_compared_by_its_status_alone(status, is_sound):
    published = Fingerprint.of(Record(URL, 200, title="Made by a script", hash="1" * 16, rendered=True))
    live = Fingerprint.of(Record(URL, status, title="Loading"))
    assert (objection(published, live, None, is_comparable=True) is None) == is_sound


def test_what_only_the_host_knows_and_the_order_of_meta_are_not_compared():
    published = Fingerprint.of(Record(URL, 200, meta={"a": "1", "b": "2"}))
    live = Fingerprint.of(Record(URL, 200, meta={"b": "2", "a": "1"}, size=7, content_type="text/html"))
    assert objection(published, live, None, is_comparable=True) is None
