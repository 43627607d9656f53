from tests.support.daemons import daemons
from tests.support.front import bench

__all__ = ["bench", "daemons"]
