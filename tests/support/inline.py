"""A database and workers that do their work at once, so that a whole program can run on a fake clock."""

import pickle

from twisted.internet.defer import Deferred, maybeDeferred, succeed

from eros.core.steps import alone, as_steps
from eros.runtime.tasks import settle


class InlineDatabase:
    def __init__(self, connection):
        self.connection = connection
        self.shared = connection.shared
        self.stop_waiting = connection.stop_waiting

    def run(self, function, *args, **keywords):
        result = Deferred()
        settle(
            result, self.connection.perform([lambda connection: function(connection, *args, **keywords)])[0]
        )
        return result

    run_first = run

    def close(self):
        self.connection.close()
        return succeed(None)


class InlineWorkers:
    pids, size, low_priority = (), 1, False

    def run(self, function, *arguments, seconds=None):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        return maybeDeferred(lambda: alone(as_steps(function(*arguments))))

    def close(self):
        return succeed(None)
