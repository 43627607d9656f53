from pathlib import Path

import pytest

from eros.apps.check.inputs import Inputs

TEXT = """\
---
title: "[Not a link](never.md)"
---
An [inline](one.md) link, `[code
span](never.md)` and a [reference][r], [collapsed][] or ![picture](<a picture.png> "title").

```md
[fenced](never.md) <a href="never.md">
```

    [indented](never.md)

| A | B |
|---|---|
| \\[escaped](never.md) | [cell](cell.md) $a[i](never)$ |

> - The <title> element, a note[^n] and
>   <a
>   href="tag.md">a tag</a> <!-- [hidden](never.md) -->

<p align="center">
  <img src="block.png">
</p>

[![badge](badge.svg)](file:///home/me) <htp://x/>

[r]: two.md
[collapsed]: three.md
[^n]: See [this](note.md).
"""
LINES = {
    "one.md": 4,
    "two.md": 5,
    "three.md": 5,
    "a picture.png": 5,
    "cell.md": 15,
    "tag.md": 19,
    "block.png": 22,
    "badge.svg": 25,
    "file:///home/me": 25,
    "htp://x/": 25,
    "note.md": 29,
}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
async def test_every_kind_of_link_has_its_line_and_code_has_none(places, write, encoding, newline):
    write({"a.md": TEXT.replace("\n", newline).encode(encoding)})
    assert await places("a.md") == {url: [f"a.md:{line}"] for url, line in LINES.items()}


async def test_headings_have_the_anchors_that_github_gives_them(places, write):
    headings = """\
---
title: Front
---
# The `--json` flag: *what* & [why](b.md)?
Año ñ
=====
## Twice
## Twice
## Twice-1
## 🚀 हिन्दी
## Named {#own}
<h2 align="center">In HTML</h2> <a name="old"></a>

```
# Code
```
"""
    sound = "the---json-flag-what--why año-ñ twice Twice twice-1 twice-1-1 -हिन्दी own in-html old L3-L5 top"
    broken = "twice-2 title-front code"
    write({"a.md": " ".join(f"[x](b.md#{name})" for name in f"{sound} {broken}".split()), "b.md": headings})
    assert set(await places(".")) == {f"b.md#{name}" for name in broken.split()}


async def test_links_lead_through_the_repository_as_on_github(places, write):
    sound = "../README.md#use /src/a.py#L3 ../src ../src/ ..#use b.md?plain=1 ../../../issues/3"
    broken = "../src/b.py /b.md ../#lost ../../README.md"
    write({"docs/a.md": " ".join(f"[x]({to})" for to in f"{sound} {broken}".split()), "docs/b.md": ""})
    write({".git/HEAD": "", "README.md": "# Use", "src/a.py": "", "docs/node_modules/a.md": "[x](never)"})
    assert set(await places("docs")) == {"src/b.py", "b.md", "README.md#lost", "../README.md"}


async def test_whole_urls_are_asked_for_in_prose_front_matter_and_plain_text(check, write, other):
    url = other.url
    front = f"---\nimage: {url('/front')}\n---\n"
    write({"a.md": f"{front}See {url('/bare')}. `{url('/a')}` <code>{url('/b')}</code> [{url('/c')}](#)"})
    write({"a.rst": f"Title\n\n`Link <{url('/text')}>`_"})
    found = await check(Inputs(paths=(Path("a.md"), Path("a.rst"))))
    lines = {url: finding.sources[0].line for url, finding in found.items()}
    assert lines == {url("/front"): 2, url("/bare"): 4, url("/text"): 3}


async def test_a_readme_is_checked_against_the_site_that_is_built_beside_it(places, write):
    write({"README.md": "[a](https://a.test/a#x) [b](https://a.test/b) [c](site/a.html)"})
    write({"site/a.html": '<p id="x">'})
    assert await places("README.md", "site", base="https://a.test/", clean_urls=True) == {
        "site/b": ["README.md:1"]
    }


async def test_this_projects_manual_has_no_broken_link(places):
    top = Path(__file__).parents[3]
    assert await places(top / "README.md", top / "docs") == {}


async def test_a_backslash_does_not_part_folders(places, write):
    write({"a.md": r"![](img\a.png) ![](img/a.png)", "img/a.png": ""})
    assert await places("a.md") == {r"img\a.png": ["a.md:1"]}
