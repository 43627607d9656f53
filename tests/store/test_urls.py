"""Rows and SQL follow one table of states."""

from msgspec.structs import replace

from eros.policy.states import Event, State
from eros.store import urls
from eros.store.urls import UrlRows
from tests.support.store import A


def test_sql_moves_each_state_as_a_row_would(store):
    named = {f"{A}/{state.name}": state for state in State}

    def both_ways(db, event):
        rows = UrlRows(db, named)
        for url, row in rows.by_url.items():
            row.state, row.reason, row.role, row.request, row.attempts = named[url], None, "asset", "r", 2
            row.hops, row.fed, row.urgent, row.retry_at, row.revisit_at = 3, 1, 1, 5.0, 6.0
        rows.save()
        urls.move(db, event, "TRUE")
        expected = {url: replace(row) for url, row in rows.by_url.items()}
        for row in expected.values():
            row.move(event)
        return UrlRows(db, named).by_url, expected

    for event in Event:
        stored, expected = store.run(both_ways, event)
        assert stored == expected, event
