"""Random bytes seldom get past a parser's first line, so fuzzing starts from sound input."""

from hypothesis import strategies as st

_TOKENS = [b"\n", b": ", b"-", b",", b"%", b"/", b"9" * 30, b'"', b"\\", b"[", b"null", b"\\ud800", b"\xff"]


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        patch = draw(st.binary(max_size=3) | st.sampled_from(_TOKENS))
        data = data[:at] + patch + data[at + draw(st.integers(0, 8)) :]
    return data
