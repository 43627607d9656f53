"""Limits that several packages enforce. Any other limit stands beside the code that it guards."""

KIB = 1024
MIB = 1024 * KIB

# The one-page HTML standard, among the largest real pages, is 15 MB.
DOCUMENT_BYTES = 32 * MIB

# The sitemap protocol allows 50 MiB and 50,000 URLs, and real ones overshoot.
SITEMAP_BYTES = 64 * MIB
LINKS_PER_PAGE = 100_000

# nginx and Apache refuse request lines past 8 kB.
URL_LENGTH = 8 * KIB

# Keywords are ranked once, when a document is parsed, so a request cannot ask for more.
KEYWORDS = 100

# A page's JSON-LD and microdata. Most pages have a few thousand characters.
DATA_CHARACTERS = 1_000_000
DATA_DEPTH = 32

# New objects before Python looks for cycles, in place of its 700. A page makes thousands, and hardly a cycle.
GC_THRESHOLD = 20_000
