from tests.support.daemons import daemons
from tests.support.front import bench
from tests.support.gateway import gateway
from tests.support.library import serve

__all__ = ["bench", "daemons", "gateway", "serve"]
