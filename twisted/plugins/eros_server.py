from twisted.application.service import ServiceMaker

server = ServiceMaker(
    "EROS server",
    "eros.taps.server",
    "Answers robots for a web site while the machine is idle.",
    "eros-server",
)
