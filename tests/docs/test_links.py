"""Links in the manual and the samples lead somewhere. Those to other sites are not followed."""

import re

import pytest
from support.command import ROOT
from support.manual import PAGES, prose_of

SAMPLES = sorted(str(page.relative_to(ROOT)) for page in (ROOT / "samples").rglob("*.md"))


def links_of(page):
    text = re.sub("`[^`\n]*`", "code", prose_of(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall("^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES + SAMPLES)
def test_links(page):
    assert [link for link in links_of(page) if not leads_somewhere(page, link)] == []


def test_the_index_has_every_page():
    listed = {f"docs/{link}" for link in links_of("docs/README.md")}
    assert set(PAGES) - listed == {"README.md", "docs/README.md"}


def test_a_page_that_the_sources_name_exists():
    named = set()
    for folder in ("core", "frontends", "plugin_api", "plugins", "samples", "tests", "tools"):
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".c", ".cc", ".h", ".md", ".py"):
                named.update(re.findall(r"\bdocs/\w+\.md", file.read_text()))
    assert "docs/ops.md" in named
    assert named - set(PAGES) == set()
