import pytest

from tests.summary.samples import PROSE, record, response

LINKS = '<a href="/a">Alpha</a> <a href="/b">Beta</a>'
SITE = '<title>Lamps | Coast Post</title><meta property="og:site_name" content="Coast Post">'
NEWS = f'{SITE}<meta property="og:type" content="article">'
STORY = f"<p>First. {PROSE}</p><p>Last. {PROSE}</p>"
REMARK = "I climbed that tower as a child, and have never forgotten the smell of oil or the cold stairs."
CONTENTS = "<ul>" + "".join(f'<li><a href="{n}.html">Chapter {n}</a>' for n in range(9)) + "</ul>"
CARDS = "".join(f'<div><a href="/{n}"><img src="{n}.png">Bell {n}</a><p>{n} euros</div>' for n in range(4))
WHOLE = ["Lamps", "First", "Last"]


def lines(html, **options):
    """The first word of each line of the text."""
    return [line.split()[0].rstrip(".") for line in record(html, **options).text.splitlines()]


@pytest.mark.parametrize(
    "html",
    [
        "<p>Banner</p><main>Content</main><p>Small print</p>",
        '<p>Banner</p><div role="main">Content</div>',
        "<main hidden>Other view</main><main>Content</main>",
        "<main></main><p>Content</p>",
        f"<main><nav>{LINKS}</nav><h1>Content</h1></main>",
        "<header>Site</header><nav>Go</nav><p>Content</p><aside>Ad</aside><footer>Legal</footer>",
        '<div role="navigation">Go</div>Content<div role="contentinfo">Legal</div>',
        f'<div class="navheader">Chapter 3 {LINKS}</div>Content<ul id="mainMenu"><li>{LINKS}</ul>',
        f'<div class="tagline">Small and fast</div><div class="menu">{LINKS}</div>Content',
        "<nav><div>Go</nav><p>Content",
    ],
)
def test_boilerplate_is_left_out(html):
    assert record(html).text == "Content"


@pytest.mark.parametrize(
    "html",
    [
        '<div class="menu">Kept soup, 4 euros</div>',
        f"<ul><li>Kept {LINKS}</ul>",
        f'<div class="unavailable naval">Kept {LINKS}</div>',
        f'<div class="with-nav">Kept {PROSE} {LINKS}</div>',
        f'<div class="has-sidebar"><h1>Kept</h1>{LINKS * 9}</div>',
        "<article><header>Kept</header></article>",
        '<aside role="doc-footnote">Kept</aside>',
        "<main><h1>Title</h1><aside>Kept</aside></main>",
    ],
)
def test_content_that_resembles_boilerplate_is_kept(html):
    assert "Kept" in record(f"<p>Other</p>{html}").text


def test_a_page_that_is_all_menu_keeps_it():
    assert record(f"<nav>{LINKS}</nav>").text == "Alpha Beta"


@pytest.mark.parametrize(
    "extra",
    [
        f'<section class="comments"><h2>Replies</h2><p>{REMARK * 30}</section>',
        f'<div class="comment">{REMARK}</div><div class="comment">{REMARK}</div>',
        f'<div class="cookieBanner">{REMARK}</div>',
        f'<div role="dialog">{REMARK}</div>',
        f'<div class="author-bio">{REMARK}</div>',
        f"<aside>{REMARK}</aside>",
        f"<form>{REMARK}<input></form>",
        f'<div><h2>You may also like</h2><a href="/c">The bell that rang under the sea</a><p>{REMARK}</div>',
        f"<figure><figcaption>{REMARK}</figcaption></figure>",
        '<span class="share-count">31 shares</span><button>Print</button>',
        CONTENTS,
    ],
    ids=lambda extra: extra[:30],
)
def test_an_article_loses_what_is_added_to_it(extra):
    assert lines(f"{NEWS}<main><h1>Lamps</h1>{STORY}{extra}</main>") == WHOLE


@pytest.mark.parametrize(
    "part",
    [
        f'<div class="has-sidebar tag-social"><p>Kept {REMARK}</div>',
        f'<section id="cookies"><h2>Baking</h2><p>Kept {REMARK}</section>',
        f"<section><h2>Related work</h2><p>Kept {REMARK}</section>",
        '<p>It was <span class="author">Kept</span> who said so.',
        "<p>The doors open at <time>Kept</time> sharp.",
        '<table><tr><th>Book<th>Writer<tr><td>Tides<td class="author">Kept</table>',
        '<div class="code-toolbar"><pre>Kept = 1</pre></div>',
        '<div class="social-embed"><blockquote>Kept</blockquote></div>',
        '<aside class="note">Kept</aside>',
        '<div class="table_root__adKqa" id="c4ad474">Kept</div>',
        f'<div class="dropdown">Kept {REMARK}</div>',
        '<div class="hidden md:block">Kept</div>',
        "<h3><button>Kept?</button></h3>",
        '<ul class="nav tabs"><li><a href="#one">Kept</a><li><a href="#two">Other</a></ul>',
    ],
    ids=lambda part: part[:30],
)
def test_an_article_keeps_what_only_resembles_an_addition(part):
    assert "Kept" in record(f"{NEWS}<main><h1>Lamps</h1>{STORY}{part}</main>").text


def test_markdown_keeps_the_pictures_of_an_article_and_not_those_of_its_template():
    logo = '<header><a href="/"><img src="logo.png"></a></header>'
    picture = '<div class="wp-caption"><img src="lamp.png"><p class="wp-caption-text">Photo: an agency</div>'
    found = record(f"{NEWS}<body><h1>Lamps</h1>{STORY}{picture}{logo}", markdown=True).markdown
    assert ("lamp.png" in found, "logo.png" in found, "agency" in found) == (True, False, False)


def test_an_article_is_found_among_blocks_without_names():
    assert lines(f"{NEWS}<div>{CONTENTS}Weather</div><h1>Lamps</h1><div>{STORY}</div><div>{CARDS}") == WHOLE


def test_an_article_in_several_parts_stays_whole():
    parts = f"<div class=a>{STORY * 3}</div><div>{LINKS}</div><div class=a><p>End. {REMARK}</div>"
    assert lines(f"{NEWS}<h1>Lamps</h1>{parts}")[-2:] == ["Last", "End"]


def test_a_marked_body_wins_over_other_prose():
    assert lines(f'{NEWS}<h1>Lamps</h1><div itemprop="articleBody">{STORY}</div><div>{REMARK * 20}') == WHOLE


def test_a_wrapper_of_the_text_stays_whatever_it_is_called():
    assert lines(f'{NEWS}<h1>Lamps</h1><div class="sidebar-layout">{STORY}</div>') == WHOLE


@pytest.mark.parametrize("head", ["", NEWS], ids=["plain", "news"])
@pytest.mark.parametrize(
    "page",
    [
        f"<main>{LINKS}</main><article><h1>Lamps</h1>{STORY}</article>",
        f"<main><h1>Lamps</h1></main><div>{STORY}</div>",
        f"<article><h1>Lamps</h1>{STORY}</article><main><p>{REMARK * 60}</main>",
    ],
    ids=["links in main", "title in main", "prose in main"],
)
def test_an_article_outside_main_is_not_lost(head, page):
    assert set(WHOLE) <= set(lines(head + page))


def test_a_bare_article_loses_its_comments_and_related_links():
    extras = f'<div class="related">{LINKS}</div><div id="comments"><p>{REMARK}</div>'
    assert lines(f"<main><article><h1>Lamps</h1>{STORY}</article>{extras}</main>") == WHOLE


def test_a_thread_is_its_title_and_the_bodies_of_its_posts():
    post = '<div><div>Member since 2011</div><div class="post-body">{}<p class="signature">Ahoy</div></div>'
    posts = "".join(map(post.format, [f"Asks. {PROSE}", "Thanks", f"Answers. {REMARK}"]))
    assert lines(f'{SITE}<body class="forum"><h1>Lamps</h1>{posts}') == ["Lamps", "Asks", "Thanks", "Answers"]


@pytest.mark.parametrize("head", ["", NEWS], ids=["plain", "news"])
def test_comments_are_the_content_where_there_is_no_article(head):
    posts = "".join(f'<li class="comment">{word}. {REMARK}' for word in ("One", "Two", "Three"))
    assert lines(f'{head}<h1>Lamps</h1><ol class="comments">{posts}</ol>') == ["Lamps", "One", "Two", "Three"]


def test_a_post_does_not_repeat_the_post_that_it_quotes():
    posts = [
        REMARK,
        f"<blockquote>Keeper said: {REMARK}</blockquote>True",
        f"<blockquote>{PROSE}</blockquote>",
    ]
    page = "<h1>Lamps</h1>" + "".join(f'<div class="message-body">{post}</div>' for post in posts)
    assert lines(response(page, url="http://example.org/forum/lamps")) == ["Lamps", "I", "True", "The"]


def test_a_listing_that_calls_itself_an_article_keeps_its_items():
    items = "".join(f'<div class="info"><h2><a href="/{n}">Bell {n}</a></h2></div>' for n in range(12))
    assert lines(f"{NEWS}<main><h1>Lamps</h1>{STORY}{items}</main>").count("Bell") == 12


def test_replies_stay_under_a_long_question():
    data = '<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>'
    assert lines(f'{data}<h1>Lamps</h1>{STORY}<div class="comments">Reply. {REMARK}</div>')[-1] == "Reply"


def test_a_product_loses_other_products_but_a_listing_keeps_them():
    twice = f"<p>Brass. {REMARK}</p>" * 2
    page = f"{SITE}<h1>Lamps</h1><form><p>20 euros</form>{twice}<p>Oil. {REMARK}</p><div>{CARDS}</div>"
    assert lines(f'<meta property="og:type" content="product">{page}') == ["Lamps", "20", "Brass", "Oil"]
    assert lines(page).count("Bell") == 4


@pytest.mark.parametrize(
    "heading",
    [
        '<h2><span>History</span><span class="mw-editsection">[<a href="?s=1">edit</a>]</span></h2>',
        '<div><h2>History</h2><span class="mw-editsection">[<a href="?s=1">edit</a>]</span></div>',
    ],
    ids=["inside", "beside"],
)
@pytest.mark.parametrize("head", ["", SITE], ids=["plain", "elaborate"])
def test_a_wiki_loses_its_links_to_edit_and_to_jump(head, heading):
    jump = '<a class="mw-jump-link" href="#mw-head">Jump to navigation</a>'
    text = record(f'{head}<div role="main"><h1>Lamps</h1><div>{jump}{heading}{STORY}</div></div>').text
    assert text.startswith("Lamps\nHistory\nFirst")


@pytest.mark.parametrize(
    "code",
    [
        "<div><button>Copy</button><pre>run()</pre></div>",
        "<pre><button>Copy</button>run()</pre>",
        '<pre>run()</pre><a class="copybtn">Copy</a>',
    ],
)
@pytest.mark.parametrize(
    "head", ["", f'{NEWS}<meta name="date" content="2021-03-04">'], ids=["manual", "blog"]
)
def test_code_loses_its_copy_button(head, code):
    assert record(f"{head}<main><h1>Lamps</h1>{STORY}{code}</main>").text.endswith("lamp.\nrun()")


@pytest.mark.parametrize(
    "head",
    ["", SITE, f'{NEWS}<meta name="generator" content="mkdocs-1.6">'],
    ids=["plain", "hosted", "generated"],
)
@pytest.mark.parametrize("holder", ["main", "div"])
def test_an_index_page_keeps_its_list(head, holder):
    page = f'{head}<{holder}><h1>Lamps</h1><div class="intro">{STORY}</div><div class="toc">{CONTENTS}</div>'
    assert lines(page).count("Chapter") == 9


@pytest.mark.parametrize("name", ["related", "sidebar", "deprecation-comment", "caption", "nav"])
def test_a_manual_uses_names_in_its_own_way(name):
    assert "Alpha" in lines(f'<main><h1>Lamps</h1>{STORY}<div class="{name}">{LINKS}</div></main>')


def test_select_body_gives_everything():
    page = (
        f'{NEWS}<body><nav>Menu</nav><h1>Lamps</h1>{STORY}<button>Copy</button><div id="comments">Reply</div>'
    )
    assert lines(page, select="body") == ["Menu", *WHOLE, "Copy", "Reply"]


def test_a_dropped_headline_does_not_come_back():
    assert lines(f"{NEWS}<header><h1>Lamps</h1></header><div>{STORY}</div>", drop="header") == WHOLE[1:]


def blog_post(body, after=""):
    return (
        f'{NEWS}<main><article><h1>Lamps</h1><p class="byline">By Ann Lee</p>'
        f'<div class="entry-content">{body}</div></article>{after}</main>'
    )


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ('<p>Each took a <span class="share">share</span> of it.</p>', "Each took a share of it."),
        ("<p><b>Deadline:</b> <time>1 May</time></p>", "Deadline: 1 May"),
        ("<table><tr><td><time>1871</time><td>Lit<tr><td>1990<td>Dark</table>", "1871\nLit"),
        ('<div><a href="/plans.pdf">The plans</a></div>', "The plans"),
        ('<p><a href="mailto:ann@a.example">ann@a.example</a></p>', "ann@a.example"),
        ('<ul><li>2 <a href="/e">large eggs</a><li>1 <a href="/l">ripe lemon</a></ul>', "2 large eggs"),
        (
            '<ul><li><a href="https://a.example/">Oil</a><li><a href="https://b.example/">Wicks</a></ul>',
            "Oil",
        ),
        (
            '<section><h2>Recommended oils</h2><p>Burn <a href="/c">the oil of colza</a> if you can get it.'
            "</section>",
            "Burn the oil of colza",
        ),
    ],
)
def test_an_article_keeps_what_its_author_wrote(html, text):
    assert text in record(blog_post(STORY + html + STORY)).text


def test_a_short_article_has_neither_comments_nor_byline():
    page = blog_post("<p>Closed today.</p>", f'<div id="comments"><p>{REMARK}</p></div>')
    assert record(page).text == "Lamps\nClosed today."


def test_a_product_is_not_judged_by_its_category():
    shelf = '<ul><li class="product product_cat-cookies product_tag-promo"><a href="/s">Shortbread</a></ul>'
    assert "Shortbread" in record(f"{SITE}<main><h1>Lamps</h1>{STORY}{shelf}</main>").text


def test_a_block_may_be_named_after_the_subject_of_its_page():
    block = f'<div class="cookie-details"><p>Kept. {REMARK}</div>'
    assert "Kept" in lines(f"{SITE}<main><h1>Cookie policy</h1>{STORY}{block}</main>")
    assert "Kept" not in lines(f"{SITE}<main><h1>Lamps</h1>{STORY}{block}</main>")


def test_a_short_thread_in_noscript_is_read():
    thread = '<h1>Lamps</h1><div itemprop="text">Which oil?</div><p>Best viewed with JavaScript'
    assert "Which oil?" in record(f'<body><noscript>{thread}</p></noscript><script src="a.js"></script>').text


def test_a_thread_with_code_is_no_manual():
    posts = "".join(
        f'<dl><dt>Member</dl><div class="postbody"><p>{name}. {PROSE}<pre>trim()</pre></div>' for name in "AB"
    )
    assert lines(f'<body class="section-viewtopic">{posts}') == ["A", "trim()", "B", "trim()"]


def test_a_wiki_loses_its_languages_and_its_boxes_of_links():
    page = (
        '<meta name="generator" content="MediaWiki"><main class="mw-body"><header><h1>Lamps</h1>'
        f'<div class="vector-dropdown">{LINKS}</div></header>'
        f'<div><div><div>{STORY}<div role="navigation">{LINKS}</div></div></div></div></main>'
    )
    assert lines(page) == WHOLE


def test_a_reply_by_whoever_began_the_thread_is_a_post():
    posts = "".join(
        f'<div class="{kind}"><div class="reply-content">{name}. {PROSE}</div></div>'
        for name, kind in (("A", "reply"), ("B", "reply topic-author"), ("C", "reply"))
    )
    assert lines(f'{SITE}<body class="bbpress">{posts}') == ["A", "B", "C"]
