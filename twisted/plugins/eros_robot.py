from twisted.application.service import ServiceMaker

robot = ServiceMaker(
    "EROS robot",
    "eros.taps.robot",
    "Crawls by EROS where it is offered and by HTTP elsewhere, and keeps the pages fresh.",
    "eros-robot",
)
