"""How an anchor as written is understood."""

import pytest

from pmb_lsp.code.anchors.globs import covers
from pmb_lsp.code.anchors.resolver import AnchorResolver
from pmb_lsp.code.files import saved_source
from pmb_lsp.domain.errors import PmbError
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
FILES = {
    "shop/cart.py": SHOP,
    "shop/__init__.py": "from .cart import Cart\nimport os\n",
    "app/[id]/page.tsx": "export const Page = () => <p />;\n",
    "notes.md": "Text\n",
    "vendor/lib/.git/HEAD": "ref: refs/heads/main\n",
    "vendor/lib/a.py": "def f(): ...\n",
}


@pytest.fixture
def resolve(tmp_path, worker):
    root = tmp_path / "repo"
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / "logo.png").write_bytes(b"\x89PNG\0\0")
    (tmp_path / "secret.py").write_text("def f(): ...\n")
    (root / "escape.py").symlink_to(tmp_path / "secret.py")
    checkout = find_checkout(root)
    return AnchorResolver(checkout, lambda path: saved_source(checkout, path), worker).resolve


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
        ("app/[id]/page.tsx::Page", "app/[id]/page.tsx::Page"),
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
        ("notes.md::Text", "not known in this kind of file"),
        ("vendor/lib/a.py::f", "nested repository"),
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


def test_a_glob_covers_what_gitignore_would(resolve):
    assert covers(resolve("*.py"), "deep/down/a.py")
    assert not covers(resolve("shop/*.py"), "shop/deep/a.py")
    assert covers(resolve("app/[id]"), "app/[id]/deep/a.ts")
    assert not covers(resolve("app/[id]"), "app/i/a.ts")
