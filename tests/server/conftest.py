from tests.support.daemons import daemons
from tests.support.gateway import gateway
from tests.support.publisher import serve
from tests.support.udp_service import bench

__all__ = ["bench", "daemons", "gateway", "serve"]
