"""Whether a name in a text is a file or folder of the project's that is gone. In doubt, it is not."""

import posixpath
import re
from typing import Literal, NamedTuple

from pmb_lsp.code.near_names import near_path
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.code.tree import Tree
from pmb_lsp.rules.references import Mention

_PLACEHOLDER = re.compile(
    r"(?i:(?<![a-z])(?:foo|bar|baz|xxx+|xyz|my|your|some|something|whatever)(?![a-z])|path/to|\.\.\.|\["
    r"|^(?:package|dir|path)$|(?:^|/)(?:file|filename|name|x|y|a|b)(?:[._]|$)|[_-]name(?![a-z])"
    r"|(?:kebab|snake|camel|pascal|lower|upper)[_-]?case)|\b(?:[Mm]y|[Yy]our)[A-Za-z]|Name\b|NNN|YYYY|XX|X\.Y"
)
# What tools make, whether or not the project tells git to ignore it.
_BUILT = re.compile(
    r"(?:^|/)(?:node_modules|__pycache__|\.?venv|dist|_?build|target|out|te?mp|coverage|htmlcov|vendor|\.next"
    r"|\.cache|\.env(?:\.(?!example|sample)[\w.]+)?)(?:/|$)|\.local\.|\.(?:log|out|exe|db|sqlite|lock|pyc|so)$"
)
_USUAL_EXTENSIONS = frozenset({".md", ".sh", ".py", ".js", ".ts", ".json", ".yml", ".yaml", ".toml", ".txt"})
_IMPORTED = re.compile(r"@|[\w.-]+\.(?:com|org|net|io|dev|in|ai|app|sh)/")  # a package, an alias or a host
_LIBRARY = re.compile(r"(?i)(?:.*/)?(?:node|next|nuxt|vue|react|three|d3|chart|express|nest)\.js")
# Data of other kinds, and any "config", is as often a file of the program's users.
_BUILD_FILE = re.compile(r"(?!.*(?:config|settings)).*\.(?:toml|yml|mod|sum|cfg|ini)")
_SOURCES = (".md", ".mdx", ".sh", ".proto", ".vue", ".svelte")


class Verdict(NamedTuple):
    state: Literal["present", "gone", "probably gone", "lacks the symbol", "unknown"]
    near: str | None = None
    lost_part: str = ""  # the first name in the path that is not there


_PRESENT, _UNKNOWN = Verdict("present"), Verdict("unknown")


def judge_path(tree: Tree, mention: Mention, folders: tuple[str, ...], file: str) -> Verdict:
    """`file` has the text, and `folders` are those that the text names above the mention."""
    path, meanings = _meanings(mention, folders, file)
    if not meanings or path in ("", ".") or _IMPORTED.match(mention.name):
        return _UNKNOWN
    if found := next(filter(tree.has_exactly, meanings), None):
        return _with_symbol(tree, mention, found)
    if mention.mood == "denied" or any(map(tree.is_ignored, meanings)):
        return _UNKNOWN
    namesakes = [] if mention.form == "link" else _namesakes(tree, mention, path, folders)
    if namesakes and not _was_another(tree, mention, path, meanings, namesakes):
        return _with_symbol(tree, mention, namesakes[0]) if len(namesakes) == 1 else _PRESENT
    if _is_former(tree, mention, path, meanings) or (mention.form == "link" and _is_plain_link(tree, path)):
        return Verdict("gone", _near(tree, mention, path, file))
    if mention.mood != "asserted" or _PLACEHOLDER.search(path) or _is_built(tree, path):
        return _UNKNOWN
    if not _looks_like_ours(tree, mention, path, meanings):
        return _UNKNOWN
    starts = ("/".join(path.split("/")[:length]) for length in range(1, path.count("/") + 2))
    lost_part = next((each for each in starts if not tree.has(each)), path)
    if mention.form == "branch" and "/" in folders[0] and not _drawn_parents(tree, folders[0]):
        lost_part = posixpath.basename(folders[0])
    return Verdict("probably gone", _near(tree, mention, path, file), lost_part)


def _meanings(mention: Mention, folders: tuple[str, ...], file: str) -> tuple[str, list[str]]:
    """Its path without what leads up to it, and the paths from the root that it may stand for."""
    home = "" if file.startswith("/") else posixpath.dirname(file)
    bases = [home, "", *(posixpath.join(base, each) for each in folders for base in {home, ""})]
    if mention.form == "branch" and folders[0]:  # the top of a tree may be the checkout's own name
        tops = (folders[0], folders[0].partition("/")[2])
        bases = [posixpath.join(base, each) for each in tops for base in (home, "")]
    written = mention.name.lstrip("/")
    paths = (posixpath.normpath(posixpath.join(base, written)) for base in bases)
    meanings = [each for each in dict.fromkeys(paths) if not each.startswith(("..", "/"))]
    return re.sub(r"^(?:\.\./)+", "", posixpath.normpath(written)), meanings


def _namesakes(tree: Tree, mention: Mention, path: str, folders: tuple[str, ...]) -> list[str]:
    """The places that it may name in part."""
    present = tree.present
    if mention.form == "branch" and (parents := _drawn_parents(tree, folders[0])):
        return [each for each in present.ending(path) if each.startswith(tuple(f"{p}/" for p in parents))]
    if found := present.ending(path):
        return found
    stem, extension = posixpath.splitext(path)
    # A module is named without its extension, by that of its compiled file, or with one of its symbols.
    modules = [path + each for each in present.extensions if language_of(f"x{each}")] if "/" in path else []
    modules += (
        {".js": [f"{stem}.ts", f"{stem}.tsx"]}.get(extension, []) if mention.name.startswith(".") else []
    )
    if "/" in path and extension and not _has_extension(tree, path):
        modules.append(re.sub(r"(?<=\w)\.[^/]*$", "", path))
    return [each for module in modules for each in present.ending(module)]


def _drawn_parents(tree: Tree, folder: str) -> list[str]:
    """The top of a drawn tree may be the checkout's own name."""
    folder = posixpath.normpath(folder)
    return tree.present.ending(folder) or tree.present.ending(folder.partition("/")[2])


def _was_another(tree: Tree, mention: Mention, path: str, meanings: list[str], namesakes: list[str]) -> bool:
    """The file that it named is gone, and only others end in the same way."""
    if "/" in path:
        return any(each in tree.former for each in meanings)
    has_moved = (
        any(map(tree.is_new, namesakes[:20])) if any(each in tree.just_lost for each in meanings) else True
    )
    return not has_moved and _is_shaped_like_a_path(tree, mention, path)


def _is_former(tree: Tree, mention: Mention, path: str, meanings: list[str]) -> bool:
    if not _is_shaped_like_a_path(tree, mention, path):
        return mention.form != "bare" and any(each in tree.just_lost for each in meanings)
    # A name alone, such as `config.json`, may be any file's that was ever called so.
    is_exact = any(each in tree.former for each in meanings)
    is_plain = "/" in path or mention.mood == "asserted" or tree.just_lost.ending(path)
    return is_exact or bool(is_plain and tree.had(path))


def _is_shaped_like_a_path(tree: Tree, mention: Mention, path: str) -> bool:
    return "/" in mention.name or mention.form in ("branch", "link") or "." in path or path.endswith("file")


def _is_plain_link(tree: Tree, path: str) -> bool:
    """Not one to a page of a site, and not an example."""
    return (_has_extension(tree, path) or "/" in path) and not (
        _PLACEHOLDER.search(path) or _is_built(tree, path)
    )


def _is_built(tree: Tree, path: str) -> bool:
    built = _BUILT.search(path)
    return bool(built and not tree.present.ending(path[: built.end()].rstrip("/")))


def _has_extension(tree: Tree, path: str) -> bool:
    extension = posixpath.splitext(path)[1]
    return extension in _USUAL_EXTENSIONS or (
        extension in tree.present.extensions and extension[1:2].islower()
    )


def _looks_like_ours(tree: Tree, mention: Mention, path: str, meanings: list[str]) -> bool:
    """For a name that git never had: by its shape, its place in the text, and the names that are there."""
    is_file, is_folder = _has_extension(tree, path), mention.name.endswith("/")
    if mention.form == "branch":
        return is_file or is_folder or posixpath.dirname(meanings[0]) in tree.present
    if _LIBRARY.fullmatch(path) or (mention.form == "bare" and re.fullmatch(r"[\w-]+\.js", path)):
        return False
    if "/" not in path:
        return not mention.name.startswith("/") and _is_our_name(tree, mention, path, is_file)
    top, parent = path.partition("/")[0], posixpath.dirname(path)
    is_rooted = any(each.removesuffix(path) + top in tree.present.folders for each in meanings)
    if mention.name.startswith("/"):
        return is_rooted and is_file and parent in tree.present
    if mention.form == "bare" and not (is_file or is_folder):  # as in "and/or"
        return "/" in parent and parent in tree.present
    if is_rooted or ((is_file or is_folder or "/" in parent) and tree.present.ending(top)):
        is_a_tools = top.startswith(".") and top != ".github"  # which fills it as it is used
        return not is_a_tools or bool(
            tree.present.ending(parent) and (_is_source(tree, path) or mention.form == "entry")
        )
    if is_file or is_folder or mention.name.startswith("./"):
        is_a_script = path.endswith(".sh")
        return (
            is_a_script
            or _is_source(tree, path)
            or mention.form == "entry"
            or bool(near_path(tree.present, path))
        )
    return False


def _is_our_name(tree: Tree, mention: Mention, name: str, is_file: bool) -> bool:
    if mention.name.endswith("/"):
        return mention.form != "bare" and "." not in name
    if not is_file and mention.name.startswith("./") and mention.form == "operand":  # as in `go test ./api`
        return "." not in name
    if not is_file:
        is_capital = mention.form != "bare" and re.fullmatch(r"[A-Z][a-z]+file\S*|\.[a-z]\S{5,}", name)
        return bool(is_capital and near_path(tree.present, name))
    if name.startswith(("_", ".")) and any(each.endswith(name) for each in tree.present.by_name):
        return False  # an ending, such as `_test.go`
    if name.startswith(".") and name.count(".") > 1:  # as is `.d.ts`
        return bool(near_path(tree.present, name))
    if mention.form == "quoted" and _BUILD_FILE.fullmatch(name):
        return posixpath.splitext(name)[1] in tree.present.extensions
    return _is_source(tree, name) or mention.form == "entry" or bool(near_path(tree.present, name))


def _is_source(tree: Tree, path: str) -> bool:
    """Of a kind that the project has, and that people write. Programs read and make other kinds anywhere."""
    extension = posixpath.splitext(path)[1]
    return extension in tree.present.extensions and bool(language_of(path) or extension in _SOURCES)


def _with_symbol(tree: Tree, mention: Mention, path: str) -> Verdict:
    """An empty file says nothing about a symbol."""
    is_meant = mention.symbol and mention.mood == "asserted" and mention.form != "operand"
    text = tree.read(path) if is_meant and not _PLACEHOLDER.search(mention.symbol) else None
    is_lacking = text and text.strip() and re.split("[.:]", mention.symbol)[-1] not in text
    return Verdict("lacks the symbol") if is_lacking else _PRESENT


def _near(tree: Tree, mention: Mention, path: str, file: str) -> str | None:
    """Written as the text would have it."""
    if (near := near_path(tree.present, path)) is None:
        return None
    if mention.form == "link":
        return posixpath.relpath(f"/{tree.present.ending(near)[0]}", f"/{posixpath.dirname(file)}")
    return "./" * mention.name.startswith("./") + near + "/" * mention.name.endswith("/")
