"""Whether a name in a text is a file or folder of the project's that is gone. In doubt, it is not."""

import posixpath
import re
from typing import Literal, NamedTuple

from pmb_lsp.code.near_names import near_path, nearest
from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.code.tree import Tree
from pmb_lsp.rules.references import Mention

_PLACEHOLDER = re.compile(
    r"(?i:(?<![a-z])(?:foo|bar|baz|xxx+|xyz|my|your|some|something|whatever)(?![a-z])|path/to|\.\.\.|\["
    r"|^(?:package|dir|path)$|(?:^|/)(?:(?:file|filename|name|x|y|a|b)(?:[._]|$)|example\.|component\.)"
    r"|[_-]name(?![a-z])|^(?:some|any)?(?:package|pkg|module|dir|folder)(?:path|name)?(?<!^pkg)$"
    r"|(?:kebab|snake|camel|pascal|lower|upper)[_-]?case)|\b(?:[Mm]y|[Yy]our)[A-Za-z]|Name\b|NNN|YYYY|XX|X\.Y"
)
# What tools make, whether or not the project tells git to ignore it.
_BUILT = re.compile(
    r"(?:^|/)(?:node_modules|__pycache__|\.?venv|dist|_?build|target|out|te?mp|coverage|htmlcov|vendor|\.next"
    r"|\.cache|\.env(?:\.(?!example|sample)[\w.]+)?)(?:/|$)"
    r"|\.local\.|-lock\.|\.(?:log|out|exe|db|sqlite|lock|pyc|so)$"
)
_USUAL_EXTENSIONS = frozenset({".md", ".sh", ".py", ".js", ".ts", ".json", ".yml", ".yaml", ".toml", ".txt"})
_IMPORTED = re.compile(r"@|[\w.-]+\.(?:com|org|net|io|dev|in|ai|app|sh)/")  # a package, an alias or a host
_LIBRARY = re.compile(r"(?i)(?:.*/)?(?:node|next|nuxt|vue|react|three|d3|chart|express|nest)\.js")
# A framework gives these a meaning in any folder, so alone they name a kind of file.
_CONVENTIONAL = re.compile(
    r"(?:index|page|layout|loading|error|global-error|not-found|route|template|default|middleware)\.[jt]sx?"
    r"|__init__\.py|conftest\.py|mod\.rs"
)
_MAX_UNKNOWN = 2  # names at the end of a path, beyond which it is taken for another project's
_MAX_RENAMES = 5
# Data of other kinds, and any "config", is as often a file of the program's users.
_BUILD_FILE = re.compile(r"(?!.*(?:config|settings)).*\.(?:toml|yml|mod|sum|cfg|ini)")
_SOURCES = (".md", ".mdx", ".sh", ".proto", ".vue", ".svelte")


class Verdict(NamedTuple):
    state: Literal["present", "gone", "probably gone", "may be made", "lacks the symbol", "unknown"]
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
    if _is_former(tree, mention, path, meanings) or (
        mention.form == "link" and _is_plain_link(tree, mention)
    ):
        return Verdict("gone", _near(tree, mention, path, meanings, file))
    if mention.mood != "asserted":
        return Verdict("may be made")
    return _judge_unheard_of(tree, mention, folders, file)


def _judge_unheard_of(tree: Tree, mention: Mention, folders: tuple[str, ...], file: str) -> Verdict:
    """A name that git never had."""
    path, meanings = _meanings(mention, folders, file)
    if _PLACEHOLDER.search(path) or _is_built(tree, path):
        return _UNKNOWN
    if not _looks_like_ours(tree, mention, path, meanings) or _is_scripted(tree, path):
        return _UNKNOWN
    starts = ("/".join(path.split("/")[:length]) for length in range(1, path.count("/") + 2))
    lost_part = next((each for each in starts if not tree.has(each)), path)
    near = _near(tree, mention, path, meanings, file)
    if not near and _is_far_from_the_code(tree, mention, path, lost_part):
        return _UNKNOWN
    if mention.form == "branch" and "/" in folders[0] and not _drawn_parents(tree, folders[0]):
        lost_part = posixpath.basename(folders[0])
    return Verdict("probably gone", near, lost_part)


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


def _is_plain_link(tree: Tree, mention: Mention) -> bool:
    """Not one to a page of a site, and not an example."""
    path = re.sub(r"^(?:\.\./|/)+", "", posixpath.normpath(mention.name))
    is_a_path = _has_extension(tree, path) or ("/" in path and not mention.name.startswith("/"))
    return is_a_path and not (_PLACEHOLDER.search(path) or _is_built(tree, path))


def _is_scripted(tree: Tree, path: str) -> bool:
    """Then the build probably makes it. But a source file that a script names is one that it needs."""
    return not _is_source(tree, path) and bool(tree.scripted.ending(path))


def _is_far_from_the_code(tree: Tree, mention: Mention, path: str, lost_part: str) -> bool:
    """Most of it is unknown, or it is in a folder of data, which programs and their users fill."""
    if path.count("/") - lost_part.count("/") >= _MAX_UNKNOWN:
        return not tree.present.ending("/".join(path.split("/")[-2:]))
    parents = tuple(f"{each}/" for each in tree.present.ending(posixpath.dirname(lost_part)))
    if not parents or mention.form in ("entry", "branch") or _has_extension(tree, path):
        return False
    return not any(_is_source(tree, each) for each in tree.paths if each.startswith(parents))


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
    if top in tree.present.files:  # as in `package.json/tsconfig.json`
        return False
    if mention.name.startswith("/"):
        return is_rooted and _is_source(tree, path) and parent in tree.present
    if mention.form == "bare" and not (is_file or is_folder):  # as in "and/or"
        return "/" in parent and parent in tree.present
    if is_rooted or tree.present.ending(top if is_file or is_folder else parent * ("/" in parent)):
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
    if _CONVENTIONAL.fullmatch(name):
        return False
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


def _near(tree: Tree, mention: Mention, path: str, meanings: list[str], file: str) -> str | None:
    """Written as the text would have it."""
    if (near := _moved_to(tree, path, meanings) or _similar(tree, mention, path, meanings)) is None:
        return None
    if mention.form == "link":
        whole = near if near in tree.present else tree.present.ending(near)[0]
        return posixpath.relpath(f"/{whole}", f"/{posixpath.dirname(file)}")
    return "./" * mention.name.startswith("./") + near + "/" * mention.name.endswith("/")


def _moved_to(tree: Tree, path: str, meanings: list[str]) -> str | None:
    """Where git saw the file go."""
    former = [each for each in meanings if each in tree.former.files] or tree.former.ending(path)
    place = former[0] if len(former) == 1 else None
    for _ in range(_MAX_RENAMES):
        if place not in tree.former.files:
            break
        place = tree.history.renamed_to(place)
    return place if place in tree.present.files else None


def _similar(tree: Tree, mention: Mention, path: str, meanings: list[str]) -> str | None:
    """If the text says which folder a lone name is in, a like name in another is no match."""
    parents = [*filter(None, map(posixpath.dirname, meanings))]
    if "/" in path or not parents:
        return near_path(tree.present, path)
    folders = [each for parent in parents for each in tree.present.ending(parent)]
    names = {name for each in folders for name in tree.present.children.get(each, ())}
    if mention.form != "branch":
        letters = _letters(path)
        names |= {each for each in tree.present.by_name if each in tree.present or _letters(each) == letters}
    return nearest(path, names)


def _letters(name: str) -> str:
    return name.replace("-", "").replace("_", "").casefold()
