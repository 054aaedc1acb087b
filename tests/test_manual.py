"""What can be checked of the README and docs/ without a server. tests/end_to_end/ runs their commands."""

import re
from collections import Counter

from tests.support import manual
from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return manual.BLOCK.sub("", page.read_text())


def links(page):
    """Each relative one, as its file and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page.name, file, anchor) for page in PAGES for file, anchor in links(page)]
    known = {page: anchors(page) for page in PAGES}

    assert len(found) > 200
    assert [
        f"{name}: {file.name}#{anchor}"
        for name, file, anchor in found
        if not file.exists() or (anchor and anchor not in known.get(file, ()))
    ] == []


def test_the_index_leads_to_every_page_and_every_picture_is_shown():
    index = ROOT / "docs" / "README.md"
    linked = {file for page in PAGES for file, _ in links(page)}

    assert set(PAGES[1:]) - {file for file, _ in links(index)} == {index}
    assert set((ROOT / "docs" / "pictures").iterdir()) - linked == set()


def test_every_make_command_has_its_target():
    named = {name for page in PAGES for name in re.findall(r"`make ([\w-]+)", prose(page))}
    named |= {line.split()[1] for line in manual.blocks("README.md", "sh")[0].splitlines()}
    targets = re.search(r"\.PHONY: (.+)", manual.text_of("Makefile"))[1].split()

    assert {"run", "test"} <= named <= set(targets)
