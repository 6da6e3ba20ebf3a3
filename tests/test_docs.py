import re

from tests.support.machine import REPOSITORY
from tests.support.references import pages


def test_the_references_are_current():
    """They are also the record of what is public: a line that `make references` removes breaks a promise."""
    assert {file: file.read_text(encoding="utf-8") for file in pages()} == pages()


def test_every_link_in_the_manual_leads_somewhere():
    def headings(page):
        titles = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [REPOSITORY / "README.md", *(REPOSITORY / "docs").rglob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (heading and heading not in headings(target)):
                broken.append(f"{page.name}: {path}#{heading}")

    assert broken == []


def test_the_tests_that_the_manual_names_exist():
    sources = "".join(file.read_text(encoding="utf-8") for file in (REPOSITORY / "tests").glob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (REPOSITORY / "docs/contributing.md").read_text(encoding="utf-8"))

    assert named
    assert [name for name in named if f"\ndef {name}(" not in sources] == []


def test_every_path_on_the_architecture_page_exists():
    page = (REPOSITORY / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    assert len(paths) > 50
    package = REPOSITORY / "pmb_lsp"
    folders = (REPOSITORY, package, package / "engine")
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
