"""Scripted applications for `Site`. They use no well-known software's words, unless they say so.

Each function returns the routes, and the targets of the pages that a crawl must not lose.
"""

from hashlib import sha1
from urllib.parse import parse_qsl, urlencode

from tests.support.web import Reply, links, moved, page, prose

NOINDEX = '<meta name="robots" content="noindex">'
NAMES = list(dict.fromkeys(prose("names", 40).split()))


def document(title, body, head=""):
    return f"<!doctype html><head><title>{title}</title>{head}</head><body>{body}</body>"


def wiki(article="/w/{}", views=("/w/{}?mostra=storia", "/tool?what=modifica;of={}", "/bakljenker/{}")):
    routes = {"/": page("Home", links(*map(article.format, NAMES)))}
    for name in NAMES:
        own = [view.format(name) for view in views]
        routes[article.format(name)] = page(name, links("/", *own))
        routes |= {view: page(view, links("/", article.format(name), *own), NOINDEX) for view in own}
    return routes, [article.format(name) for name in NAMES]


def wiki_of_queries():
    return wiki("/index.php?name={}", ("/index.php?name={}&x=storia", "/index.php?name={}&action=edit"))


def copies():
    """Its views do not say noindex, but repeat their pages."""
    routes = {"/": page("Home", links(*(f"/a/{name}" for name in NAMES)))}
    for name in NAMES:
        skins = [f"/a/{name}?skin={skin}" for skin in ("dark", "wide", "paper")]
        routes |= {skin: page(name, f"<p>Shown as {skin[-5:]}</p>" + links(*skins)) for skin in skins}
        routes[f"/a/{name}"] = page(name, links(*skins))
    return routes, [f"/a/{name}" for name in NAMES]


def forge(at="/repo/files/{name}?at={hash}", current="/repo/files/{name}"):
    hashes = [sha1(b"%d" % number).hexdigest() for number in range(60)]
    files = [current.format(name=name, hash=hashes[0]) for name in NAMES[:15]]
    routes = {"/": page("Repository", links(*files, *(f"/repo/c/{each}" for each in hashes)))}
    for hash, parent in zip(hashes, [*hashes[1:], hashes[-1]], strict=True):
        old = {at.format(name=name, hash=hash): name for name in NAMES[:15]}
        routes[f"/repo/c/{hash}"] = page(f"Commit {hash[:8]}", links(f"/repo/c/{parent}", *old))
        routes |= {url: document(name, f"<p>{prose(url)}</p>") for url, name in old.items()}
    return routes | {url: page(name) for url, name in zip(files, NAMES, strict=False)}, files


def forge_without_plain_urls():
    return forge("/repo/files/{hash}/{name}", "/repo/files/{hash}/{name}")


def shop():
    """Five products a page, with two orders and three filters in any combination."""
    choices = {"farbe": ["rot", "blau", "gelb"], "mass": ["klein", "gross"], "marke": ["ara", "emu", "kea"]}

    def listing(hit):
        chosen = dict(parse_qsl(hit.path.partition("?")[2]))
        number = int(chosen.pop("seite", 1))
        found = [
            name
            for name in sorted(NAMES, reverse=chosen.get("folge") == "ab")
            if all(
                chosen.get(key) in (None, values[sha1((key + name).encode()).digest()[0] % len(values)])
                for key, values in choices.items()
            )
        ]
        more = [
            {key: value} for key, values in (choices | {"folge": ["auf", "ab"]}).items() for value in values
        ]
        more += [{"seite": number + 1}] * (len(found) > 5 * number)
        items = (
            f'<p><a href="/p/{name}">{name}</a> {prose(name, 12)}</p>' for name in found[5 * number - 5 :][:5]
        )
        others = ("/shop?" + urlencode(sorted((chosen | each).items())) for each in more)
        return document("Shop", ("".join(items) or "<p>Nothing matches your choice.</p>") + links(*others))

    products = {f"/p/{name}": page(name) for name in NAMES}
    return {"/": page("Home", links("/shop")), "/shop": listing, "*": listing} | products, list(products)


def queries(form="/?p={}", values=range(60), drafts=20):
    """Every page is a query, and the first that are linked to say noindex."""
    targets = [form.format(value) for value in values]
    routes = {each: page(each, links("/"), NOINDEX * (place < drafts)) for place, each in enumerate(targets)}
    return routes | {"/": page("Home", links(*targets))}, targets[drafts:]


def forum():
    """The later pages of its topics and boards say noindex, and only the last leads anywhere."""
    routes, wanted = {"/": page("Home", links(*(f"/topic.php?t={number}" for number in range(15))))}, []
    for number in range(15):
        first = f"/topic.php?t={number}"
        chain = [first, *(f"{first}&blatt={sheet}" for sheet in range(2, 6)), f"/member/{NAMES[number]}"]
        for here, onward in zip(chain, [*chain[1:], first], strict=True):
            routes[here] = page(here, links(first, onward), NOINDEX * ("blatt" in here))
        wanted += first, chain[-1]
    return routes, wanted


def tabs():
    """Each page has a tab and a translation with the same title, which say other things."""
    routes = {"/": page("Home", links(*(f"/a/{name}" for name in NAMES)))}
    for name in NAMES:
        own = [f"/a/{name}", f"/a/{name}?tab=reviews", f"/a/{name}?lang=de", f"/a/{name}/history"]
        routes |= {each: document(name, f"<p>{prose(each)}</p>{links(*own)}") for each in own}
    return routes, list(routes)


def lists_that_lead_on():
    """Only lists that say noindex link to the parts, and not every list has any."""
    routes, wanted = {"/": page("Home", links(*(f"/a/{name}" for name in NAMES)))}, []
    for place, name in enumerate(NAMES):
        parts = [f"/part/{place}"] * (place % 2)
        routes[f"/a/{name}"] = page(name, links(f"/a/{name}?show=parts"))
        routes[f"/a/{name}?show=parts"] = page("Parts", links(f"/a/{name}", *parts), NOINDEX)
        routes |= {part: page(part) for part in parts}
        wanted += parts
    return routes, wanted


def translated_manual():
    """Only the last pages have been translated, and the others are copies."""
    routes = {"/": page("Home", links(*(f"/en/{name}.html" for name in NAMES)))}
    for place, name in enumerate(NAMES):
        both = links(f"/en/{name}.html", f"/de/{name}.html")
        routes[f"/en/{name}.html"] = page(name, both)
        routes[f"/de/{name}.html"] = page(name + " übersetzt" * (place >= 35), both)
    return routes, [f"/de/{name}.html" for name in NAMES[35:]]


def papers():
    """Its pages are named by hashes, use a forge's words, and have the site's name in their titles."""
    hashes = [sha1(name.encode()).hexdigest() for name in NAMES]
    about = "<p>A different committee asked for a revision.</p>"
    routes = {
        f"/paper?id={each}": page(f"{name} - Papers", about) for each, name in zip(hashes, NAMES, strict=True)
    }
    return routes | {"/": page("Home", links("/paper", *routes)), "/paper": page("Papers")}, list(routes)


def catalogue():
    """Its real pages have a well-known action, and some have moved."""
    targets = [f"/index.php?action=info&item={number}" for number in range(60)]
    routes = {each: moved("/") if number % 3 else page(each) for number, each in enumerate(targets)}
    return routes | {"/": page("Home", links(*targets))}, targets[::3]


def sorted_menu():
    """The only link to one list has an order in it."""
    routes = {"/": page("Home", links(*(f"/list?of={name}" for name in NAMES), "/list?of=sale&sort=price"))}
    for name in NAMES:
        orders = [f"/list?of={name}&sort={order}" for order in ("name", "price")]
        routes |= dict.fromkeys([f"/list?of={name}", *orders], page(name, links(*orders)))
    return routes | {"/list?of=sale&sort=price": page("Sale")}, ["/list?of=sale&sort=price"]


def variants():
    """Each colour of a product repeats its description, and has a price of its own."""
    routes = {"/": page("Home", links(*(f"/p/{name}" for name in NAMES)))}
    for place, name in enumerate(NAMES):
        colours = [f"/p/{name}?farbe={colour}" for colour in ("rot", "blau")]
        routes[f"/p/{name}"] = page(name, links(*colours))
        for extra, url in enumerate(colours):
            routes[url] = page(name, f"<p>Price: {10 + place + extra} euros</p>" + links(*colours))
    return routes, list(routes)


def taxa():
    """Its short pages are named by a parameter that usually sorts, and link back to their list."""
    routes = {f"/taxa.php?order={name}": page(name, links("/taxa.php")) for name in NAMES}
    front = {"/": page("Home", links("/taxa.php")), "/taxa.php": page("Taxa", links(*routes))}
    return routes | front, list(routes)


def listed_reviews():
    """Few of its tabs for reviews have any, and the sitemap lists those."""
    routes = {"/": page("Home", links(*(f"/a/{name}" for name in NAMES)))}
    wanted = [f"/a/{name}?tab=reviews" for name in NAMES[20::3]]
    for name in NAMES:
        tab = f"/a/{name}?tab=reviews"
        routes[f"/a/{name}"] = page(name, links(tab))
        routes[tab] = page(name, f"<p>{prose(tab) if tab in wanted else 'None yet.'}</p>")

    def sitemap(hit):
        listed = "".join(f"<url><loc>http://{hit.headers['host']}{each}</loc></url>" for each in wanted)
        return Reply(f"<urlset>{listed}</urlset>", headers={"Content-Type": "application/xml"})

    def robots(hit):
        return Reply(
            f"Sitemap: http://{hit.headers['host']}/sitemap.xml", headers={"Content-Type": "text/plain"}
        )

    return routes | {"/sitemap.xml": sitemap, "/robots.txt": robots}, wanted


def partly_translated():
    """Few of its pages have been translated, and its parameter for the language has no usual name."""
    routes = {"/": page("Home", links(*(f"/a/{name}" for name in NAMES)))}
    wanted = [f"/a/{name}?taal=nl" for name in NAMES[-2:]]
    for name in NAMES:
        other = f"/a/{name}?taal=nl"
        routes[f"/a/{name}"] = page(name, links(other))
        routes[other] = page(other if other in wanted else name)
    return routes, wanted
