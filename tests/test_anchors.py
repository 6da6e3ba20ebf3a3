"""Each case reads: the code before, the code after, and where the lesson is (the line marked `# here`)."""

import pytest

from pmb_lsp.code.anchors import AnchorResolver
from pmb_lsp.code.placement import covers, place
from pmb_lsp.code.source import Source
from pmb_lsp.domain.errors import PmbError
from pmb_lsp.engine.sources import saved_source
from pmb_lsp.workspace.checkout import find_checkout

SHOP = """\
RATE = 3

@register
class Cart:
    size: int = 0

    @property
    def total(self):
        def rounded(): ...
        return 1

    async def save(self):
        check()
        return 1

class Order(Cart):
    def save(self): ...
"""


@pytest.fixture
def resolve(tmp_path):
    root = tmp_path / "repo"
    files = {
        "shop/cart.py": SHOP,
        "shop/__init__.py": "from .cart import Cart\nimport os\n",
        "app/[id]/page.tsx": "x\n",
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / "logo.png").write_bytes(b"\x89PNG\0\0")
    (tmp_path / "secret.py").write_text("def f(): ...\n")
    (root / "escape.py").symlink_to(tmp_path / "secret.py")
    checkout = find_checkout(root)
    return AnchorResolver(checkout, lambda path: saved_source(checkout, path)).resolve


def check(anchor, after):
    marked = [number for number, line in enumerate(after.split("\n")) if line.endswith("  # here")]
    placement = place(anchor, Source(anchor.path, after.replace("  # here", "")))
    assert ([] if placement.stale else [placement.spans[0].line]) == marked


@pytest.mark.parametrize(
    ("written", "resolved"),
    [
        ("./shop/../shop/cart.py", "shop/cart.py"),
        ("shop\\cart.py", "shop/cart.py"),
        ("logo.png", "logo.png"),
        ("shop/cart.py::RATE", "shop/cart.py::RATE"),
        ("shop/cart.py::Cart.size", "shop/cart.py::Cart.size"),
        ("shop/cart.py::Cart::save", "shop/cart.py::Cart.save"),
        ("shop/cart.py::rounded()", "shop/cart.py::Cart.total.rounded"),
        ("shop/cart.py::Order.total", "shop/cart.py::Cart.total"),
        ("shop/__init__.py::Cart.save", "shop/cart.py::Cart.save"),
        ("shop/cart.py:8", "shop/cart.py::Cart.total"),
        ("shop/cart.py:11", "shop/cart.py::Cart.save"),
        ("shop/cart.py:13", "shop/cart.py:13"),
        ("shop/", "shop/**"),
        ("**/*.{py,rs}", "**/*.{py,rs}"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
    ],
)
def test_an_anchor_is_resolved_to_what_it_means(resolve, written, resolved):
    assert str(resolve(written)) == resolved


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("shop/card.py", "no file shop/card.py"),
        ("shop/cart.py::save", "ambiguous.*Cart.save, Order.save"),
        ("shop/cart.py::Cart.totl", "did you mean Cart.total"),
        ("shop/cart.py::", "has no symbol"),
        ("shop/__init__.py::os.getcwd", "has no symbol"),
        ("shop/cart.py:0", "lines 1 to 17"),
        ("shop/cart.py:18", "lines 1 to 17"),
        ("app/[id]/page.tsx::Page", "only in Python files"),
        ("logo.png:1", "binary"),
        ("*.rs", "matches no file"),
        ("{1..99999}.py", "too many alternatives"),
        ("../secret.py", "outside the repository"),
        ("../*.py", "outside the repository"),
        ("{..,x}/*.py", "outside the repository"),
        ("escape.py::f", "outside the repository"),
        ("~nobody-at-all/x.py", "no file"),
        ("x" * 900, "cannot be read"),
        ("a\0b", "NUL"),
    ],
)
def test_a_bad_anchor_names_its_cause(resolve, written, cause):
    with pytest.raises(PmbError, match=cause):
        resolve(written)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(resolve, tmp_path, encoding, newline):
    text = "def first():\n    return 'é'\n"
    (tmp_path / "repo" / "saved.py").write_bytes(text.replace("\n", newline).encode(encoding))

    check(resolve("saved.py::first"), "\ndef first():  # here\n    ...")
    check(resolve("saved.py:2"), "\ndef first():\n    return 'é'  # here")


def test_a_glob_covers_what_gitignore_would(resolve):
    assert covers(resolve("*.py"), "deep/down/a.py")
    assert not covers(resolve("shop/*.py"), "shop/deep/a.py")
    assert covers(resolve("app/[id]"), "app/[id]/deep/a.ts")
    assert not covers(resolve("app/[id]"), "app/i/a.ts")


def test_a_symbol_is_found_where_it_moved_and_not_in_a_namesake(resolve):
    save = resolve("shop/cart.py::Cart.save")

    check(save, "class Order:\n    def save(self): ...\nclass Cart:\n    @x\n    def save(self): ...  # here")
    check(save, "class Order:\n    def save(self): ...\nclass Cart: ...")
    check(save, '"""\nclass Cart:\n    def save(self): ...\n"""')


def test_half_typed_code_keeps_its_symbol(resolve):
    save = resolve("shop/cart.py::Cart.save")

    check(save, "class Cart:\n    def total(self, (\n    def save(self):  # here\n        ...")
    check(save, "class Cart:\n    def save(self, x=[  # here\n")


def test_a_line_follows_its_text_or_is_stale(resolve):
    line = resolve("shop/cart.py:13")

    check(line, "import os\n\nif x:\n  check( )  # here\n")
    check(line, SHOP.replace("check()", "verify()"))


def test_a_line_with_twins_never_lands_on_another(resolve):
    second_return = resolve("shop/cart.py:14")

    check(
        second_return, "\n\n" + SHOP.replace("check()\n        return 1", "check()\n        return 1  # here")
    )
    check(second_return, SHOP.replace("check()\n        return 1", "check()\n        return 2"))
    check(second_return, SHOP + SHOP)
