import gc
import os
import signal

import greenlet
import pytest
from hypothesis import HealthCheck, settings
from twisted.logger import formatEvent, globalLogPublisher

from tests.support.daemons import daemons

__all__ = ["daemons"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, and the programs that we test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_timeout_set_timer(settings):
    """Makes the time limit end a test that waits in the reactor, or that hangs again while it cleans up."""
    result = yield
    test, time_out = greenlet.getcurrent(), signal.getsignal(signal.SIGALRM)

    def on_alarm(number, frame):
        try:
            time_out(number, frame)
        except pytest.fail.Exception as failure:
            if frame.f_code.co_name != "doPoll":
                raise
            test.throw(failure)  # The reactor's loop would log it and go on.

    if settings.method == "signal":
        signal.signal(signal.SIGALRM, on_alarm)
        signal.setitimer(signal.ITIMER_REAL, settings.timeout, min(settings.timeout, 10))
    return result


@pytest.fixture(scope="session", autouse=True)
def no_proxy():
    """The machine's proxy must not see our loopback traffic, nor change which door a test uses."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            patch.delenv(name)
        # Or Scrapy would download the list of public suffixes when it meets its first cookie.
        patch.setenv("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
        yield


@pytest.fixture
def reactor():
    from twisted.internet import reactor

    return reactor


@pytest.fixture(autouse=True)
def logged(reactor):
    """What was logged. Fails a test that leaves a timer behind, or a failure that it did not remove."""
    events = []
    globalLogPublisher.addObserver(events.append)
    yield events
    gc.collect(1)  # A Deferred reports an unhandled failure when it is collected.
    globalLogPublisher.removeObserver(events.append)
    timers = [repr(timer) for timer in reactor.getDelayedCalls()]
    for timer in reactor.getDelayedCalls():
        timer.cancel()
    failures = [event for event in events if "log_failure" in event]
    assert not failures, formatEvent(failures[0]) + failures[0]["log_failure"].getTraceback()
    assert not timers


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold a time or a random id, and every test process must collect the same names."""
    return argname if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 100) else None
