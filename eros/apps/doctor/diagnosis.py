"""One line of the doctor's report."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["ok", "warning", "failed"]


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    """`differences` pairs what EROS gives with what the site gives in its place."""

    check: str
    verdict: Verdict
    detail: str
    remedy: str | None = None
    differences: tuple[tuple[str, str], ...] = ()
