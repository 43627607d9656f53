"""What the server keeps to itself. An objection is a reason for the operator; robots hear a verdict."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from eros.core import urls
from eros.core.digest import ANY_ROBOT, Digest
from eros.core.robots import ROBOT, Robots
from eros.policy.maze_options import MAZE
from eros.policy.traps import TRAP
from eros.policy.views import has_action

_EXCLUDED = "--exclude "

_SCRIPT = re.compile(
    r"\.(php\d?|phtml|phar|cgi|fcgi|pl|py|rb|lua|aspx?|ashx|asmx|jspx?|do|cfm|shtml?|stm)(\.|$)",
    re.IGNORECASE,
)
# Apache's access rules have many forms. We do not weigh them: any that might turn a visitor away counts.
_RESTRICTION = re.compile(
    r"""^[ \t]*(
        Require[ \t]+(?!all[ \t]+granted\b)\S | AuthType[ \t]+(?!None\b)\S | Deny[ \t]+from\b | SSLRequire
        | Order[ \t]+(allow[ \t]*,[ \t]*deny|mutual-failure) | SSLVerifyClient[ \t]+require
        | Redirect(Match)?[ \t]+(4\d\d|gone)\b
        | RewriteRule\b.*[\[,][ \t]*(F|forbidden|G|gone|R(edirect)?=4\d\d)[ \t]*[\],]
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def url_objection(url: str, robots: Robots, exclude: Sequence[str]) -> str | None:
    """The rules for any source."""
    if not allows(robots, url, ANY_ROBOT):
        return "robots.txt disallows it"
    if not exclude:
        return None
    path, query = _plain_path(url)[1:], url.partition("?")[2]
    return _exclusion(path, exclude) or (_exclusion(f"{path}?{query}", exclude) if query else None)


def is_to_be_avoided(url: str, objection: str) -> bool:
    """Whether robots are told to stay out, and not to use HTTP.

    An operator excludes mazes, but also real pages that only the web server should give, so the URL decides.
    """
    is_view = objection.startswith(_EXCLUDED) and ("?" in url or has_action(url))
    return is_view or objection.startswith((MAZE, TRAP))


def allows(robots: Robots, url: str, agent: str) -> bool:
    """Whether robots.txt allows the URL, both as it is written and as a web server would read it."""
    if not robots.allows(url, agent):
        return False
    if "%" not in url and url.count("//") == 1:
        return True
    path = quote(_plain_path(url), safe="/!$&'()*+,;=:@", errors="surrogateescape")
    return robots.allows(urls.origin(url) + path + "".join(url.partition("?")[1:]), agent)


def file_objection(path: str, exclude: Sequence[str]) -> str | None:
    """The rules for a name under the root, whether or not there is such a file."""
    if "/." in f"/{path}":
        return "it is a dotfile, or in a dot folder"
    return _exclusion(path, exclude)


def is_noindex(digest: Digest) -> bool:
    """Whether the page asks any robot at all not to keep it."""
    return any(directive == "noindex" for _, directive in digest.robots)


def singled_out(digest: Digest) -> str | None:
    """A robot that the page bars more than it does others, or ours if it tells that anything of its own."""
    general = digest.directives(ANY_ROBOT)
    particular = (each for each in digest.robots if each[1] not in general)
    return next((name for name, said in particular if said in ("noindex", "nofollow") or name == ROBOT), None)


def is_script(name: str) -> bool:
    """Apache also runs `a.php.html`."""
    return bool(_SCRIPT.search(name))


def restricts(htaccess: str) -> bool:
    return bool(_RESTRICTION.search("\n".join(htaccess.splitlines()).replace("\\\n", " ")))


def _plain_path(url: str) -> str:
    path = unquote(urls.path(url), errors="surrogateescape")
    kept: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del kept[-1:]
        elif name not in ("", "."):
            kept.append(name)
    return "".join(f"/{name}" for name in kept) + "/" * (path.endswith("/") or not kept)


def _exclusion(path: str, exclude: Sequence[str]) -> str | None:
    """A pattern covers all below what it matches. One with no slash before its end matches at any depth."""
    for pattern in exclude:
        glob = pattern.removeprefix("./").strip("/")
        starts = ("",) if "/" in pattern.rstrip("/") else ("", "*/")
        if any(fnmatchcase(path, start + glob + end) for start in starts for end in ("", "/*")):
            return _EXCLUDED + pattern
    return None
