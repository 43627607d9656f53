from tests.support.daemons import daemons
from tests.support.front import bench
from tests.support.library import serve

__all__ = ["bench", "daemons", "serve"]
