"""The rule for a ban on a command, on a piece of code, or on editing some files."""

import keyword
import re
import sys

from pmb_lsp.code.syntax.languages import language_of
from pmb_lsp.domain.rule import Rule
from pmb_lsp.rules.suggestions import code
from pmb_lsp.rules.suggestions.bans import EDITING, Ban, alternatives
from pmb_lsp.rules.suggestions.circumstances import files_of, files_of_subject, narrows, places_in
from pmb_lsp.rules.suggestions.clauses import Reading
from pmb_lsp.rules.suggestions.file_kinds import files_of_language
from pmb_lsp.rules.suggestions.names import (
    LIBRARIES,
    MARK,
    globs_of,
    is_command,
    is_path,
    may_be_run,
    one_glob,
    start_of,
)
from pmb_lsp.rules.suggestions.suggestion import Suggestion

_MEANS = r"\b(?:with|via|through|using|by \w+ing|like|such as|e\.g\.,?)(?: [\w'-]+){0,3}$"
# One verb and its particle, then what describes the name. With more, the name is not the verb's object.
_LEADS_TO_ITS_OBJECT = re.compile(
    r"(?:(?:\w+ly|ever|just) )?(?:[\w-]+(?:,| or|, or) )*[\w'-]*"
    r"(?: back| out| \w+ly)?(?: (?:to|for|on|in|from))?"
    r"(?: (?!(?:in|into|inside|under|to|on|for|from|of|at|by|and|or|that|after|before|outside)\b)"
    r"[\w'.-]+){0,3}"
    r"(?: calls to| imports from)?"
)
# These do something to a thing that is there, or only tell what is so. Any other verb may bring it in.
_NOT_A_USE = re.compile(
    r"(?:(?:remov|delet|renam|mov|replac|ignor|disabl|cach|expos|assum|overrid|duplicat|confus|shar|stor|nam)"
    r"(?:e|ing)|(?:drop|skip|forget|omit|mock|stub|wrap|bypass|catch|swallow|trust|expect|await|mix|commit"
    r"|index|reorder|reimplement|worry|wait|treat|return|log|print|block|be)(?:\w?ing)?"
    r"|(?!its)\w+(?<![su])s|\w+ed)\b(?!-)"
)
_ONLY_SOME = re.compile(
    r"\b(?:multiple|repeated|redundant|unnecessary|needless|excessive|extra|nested|many|second|unused)\b"
)
# These serve many ends, so a ban for one purpose leaves the others open. So does an unqualified name in code.
_MANY_PURPOSES = re.compile(r"grep|sed|awk|cat|find|curl|wget|rm\b.*|git(?: checkout)?")
_OWN_PURPOSE = re.compile(r"\b(?:log|debug|output|diagnos|error|search|silenc|suppress|anything|everything)")
_WHOLE_FILES = re.compile(r"(?:files?|anything|code|contents?|output|\w+ly|edits|changes|folder|directory)\b")
# A new one may still be written, which no glob can tell.
_NOT_NEW = re.compile(r"\b(?:existing|applied|old|other|merged|committed|released|published)\b")
_GIT_IN_PROSE = {
    r"force[- ]?push(?:es|ing)?": "git push --force",
    r"amend(?:ing)?(?: commits?)?": "git commit --amend",
    r"commit(?: or push)?|(?:create|make) commits": "git commit",
    r"push": "git push",
}
_A_NEED = re.compile(r"(?:if|when) .*\b(?:needs?|needed|ha(?:s|ve) to|must)\b")
_USUAL_MANAGERS = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "uv": "pip", "poetry": "pip", "pdm": "pip"}
_NOT_IN_A_FILE = re.compile(
    r"\b(?:(?:commit|pr) (?:title|message|body|description)|to commits|branch(?:es| names?))"
)
_SHORT_LESSON = 250  # characters, apart from its names
_FLAGS_OF_COMMIT = ("--no-verify", "--amend", "--no-gpg-sign")


def rule_for(ban: Ban, reading: Reading) -> Suggestion | None:
    names = reading.named(ban.marks)
    has_no_verb = re.fullmatch(r"(?:in|to)? ?(?:the(?: \w+ in)?)? ?(?:\w+ed)?", ban.lead)
    is_a_means = re.search(_MEANS, ban.lead)
    editing = re.search(EDITING, ban.before if has_no_verb else ban.lead)
    is_by_other_means = editing and is_a_means and is_a_means.start() > editing.start()
    is_ambiguous = (has_no_verb or ban.lead.startswith("touch")) and not all(map(is_path, names))
    if editing and not (is_by_other_means or is_ambiguous):
        return _never_edit(ban, reading)
    if not (is_a_means or _git_command(ban) or _is_its_object(ban)):
        return None
    if _ONLY_SOME.search(ban.lead) and not ban.lead.endswith("with"):
        return None
    if (files := _files(ban, reading)) is None:
        return None
    # Deep in a long lesson, a name is mostly an example of its point.
    if reading.clause.sentence > 0 and len(reading.prose) > _SHORT_LESSON:
        return None
    return _never_run(ban, reading, files) or (_never_write(ban, reading, files) if names else None)


def rival_manager(reading: Reading) -> Suggestion | None:
    """To name the project's package manager is to rule out the one that comes with the language."""
    text = reading.clause.text
    chosen = re.search(rf"(?:\buse|\bmanag\w+ (?:\w+ ){{0,3}}?(?:with|by|through|is)) (?:only )?{MARK}", text)
    name = reading.named(chosen[0])[0] if chosen and not reading.clause.is_reason else ""
    usual = _USUAL_MANAGERS.get(name)
    has_a_use = any(each.split(" ")[0] == usual for each in reading.names)
    if not usual or has_a_use or re.search(r"\b(?:never|not|if|when|in|under)\b", text):
        return None
    is_its_job = re.search("package(?:s| manag)|dependenc", text) or not narrows(text.replace("use", ""))
    return Suggestion(Rule(never_run=usual, instead=name)) if is_its_job else None


def _is_its_object(ban: Ban) -> bool:
    tells = rf"\b(?:was|were|uses|used|calls|returns) (?:\w+ )?{MARK},? $|^{MARK} \w\w+s "
    if ban.is_contrast and re.search(tells, ban.before):
        return False  # "it returns `a`, not `b`" only tells what is so
    is_described = re.match(r"\w+(?:'s|ed)\b", ban.lead)
    return bool(_LEADS_TO_ITS_OBJECT.fullmatch(ban.lead) and (is_described or not _NOT_A_USE.match(ban.lead)))


def _files(ban: Ban, reading: Reading) -> list[str] | None:
    opener = re.match(r"(?:in|inside|within|under|on|for|if|when\w*|while|to) [^,]*,", ban.before)
    before = ban.before[opener.end() :].strip() if opener else ban.before
    is_about_code = not any(map(is_command, reading.named(ban.marks)))
    parts = [places_in(before, reading, is_advice=True)]
    has_own_subject = not re.fullmatch(r"(?:it|they)? *", before)
    if has_own_subject and (is_about_code or not ban.is_contrast):
        parts.append(files_of_subject(before, reading, is_advice=ban.is_contrast))
    if is_about_code and re.match(r"$|(?:it|they)\b", before) and not re.search(r"\b(?:in|from) ", ban.tail):
        # "Handlers read it from `env`; never ..." goes on about the same files.
        earlier = next((each.text for each in reading.earlier if not each.is_reason), "")
        if before or reading.named(earlier):
            inherited = files_of_subject(earlier, reading, is_advice=True)
            is_unknown = before.strip() in ("it", "they") and not (inherited or reading.is_anchored)
            parts.append(None if is_unknown else inherited)
    # In "if you need to wait, use this and not that", the condition only says when the choice comes up.
    limits = (reading.clause.opener, opener[0] if opener else "", ban.tail)
    parts += [places_in(each, reading) for each in limits if not (ban.is_contrast and _A_NEED.match(each))]
    return None if None in parts else next((each for each in reversed(parts) if each), [])


def _has_other_purposes(ban: Ban, reading: Reading) -> bool:
    said = f"{reading.clause.opener} {ban.before if ban.is_contrast else ''}, {ban.tail}"
    purposes = re.findall(rf"\b(?:for|to(?! avoid| prevent| keep)) ((?:(?!{MARK})[^,])+)", said)
    if re.search(r"\w \w.* (?:with|via|through|using)$", ban.lead):
        purposes.append(ban.lead)
    return any(narrows(it) and not _OWN_PURPOSE.search(it) for it in purposes if not reading.is_anchored)


def _git_command(ban: Ban) -> str | None:
    said = re.sub(r" with$|,.*", "", ban.lead)
    return next((start for words, start in _GIT_IN_PROSE.items() if re.fullmatch(words, said)), None)


def _never_run(ban: Ban, reading: Reading, files: list[str]) -> Suggestion | None:
    others, in_prose = alternatives(reading, ban.marks), _git_command(ban)
    name = next(iter(reading.named(ban.marks)), in_prose or "")
    is_run = re.match(r"run|execut", ban.lead) and may_be_run(name)
    if name.startswith("--"):
        named = [each for each in reading.named(ban.tail + ban.before) if is_command(each)]
        command = in_prose or next(iter(named), "git commit" if name in _FLAGS_OF_COMMIT else "")
        name = f"{command} {name}" if command else ""
    elif not (is_command(name) or is_run) or re.match(r"import|writ", ban.lead):
        return None
    elif means := re.match(rf" with (?:the |an? )?({MARK})?", ban.tail):
        flag = "".join(reading.named(means[0]))
        name = f"{name} {flag}" if flag.startswith("-") else ""
    elif ":" in name and " " not in name:  # a script of the package, which is run as its neighbours are
        runner = next(filter(None, (re.match(r"\w+ run |(?:pnpm|yarn) ", each) for each in others)), None)
        name = runner[0] + name if runner else name
    forbidden = start_of(name)
    is_one_use = re.search(r"\b(?:whole|full|entire)\b", ban.lead) and " " not in name
    if is_one_use or (name.startswith("git push") and " to " in ban.tail):
        return None
    if not forbidden or (_MANY_PURPOSES.fullmatch(forbidden) and _has_other_purposes(ban, reading)):
        return None
    is_located = re.search(r"\b(?:in|from|under) ", ban.tail) or not ban.is_contrast
    if re.match(" (?:folder|directory)", ban.tail) or (files and is_located):
        return None  # this form holds everywhere
    if re.fullmatch(rf"(?:\S+ ){{1,3}}\w+s (?:(?!{MARK}).)* and ", ban.before):
        return None  # "the job copies files and must not use `rsync`" is about the product's code
    fitting = [each for each in others if is_command(each)]
    if ban.is_contrast and not fitting:
        fitting = [each for each in reading.named(ban.before) if re.fullmatch(r"[a-z-]+", each)]
    instead = start_of(fitting[0]) if fitting else None
    rule = Rule(never_run=forbidden)
    return Suggestion(rule | Rule(instead=instead) if instead and instead != forbidden else rule)


def _never_write(ban: Ban, reading: Reading, files: list[str]) -> Suggestion | None:
    names, others = reading.named(ban.marks), alternatives(reading, ban.marks)
    is_no_code = _NOT_IN_A_FILE.search(reading.prose) and not re.search(r"\bcode\b", reading.prose)
    if is_no_code or re.match(r"run|start", ban.lead):
        return None
    if re.match(r" (?:column|table|branch|file|prefix|as|with)\b", ban.tail):
        return None
    replacement = next(filter(None, map(code.plain_name, others)), None)
    if replacement == names[0]:  # a ban on `a.b` would also catch the `a.b()` that is asked for
        return None
    if _is_a_module(ban, reading, others) and (rule := code.rule_against_imports(names, is_own=bool(files))):
        return Suggestion(rule, one_glob(files), replacement)
    if re.search(r"\bits\b|'s\b", ban.lead) or ban.tail.startswith(" method"):
        names = [f".{each}" if re.match(r"\w+\(", each) else each for each in names]
    name = names[0]
    # Such a name is as often that of a field or a setting, unless it is said to be used.
    is_used = re.search(r"\b(?:use|call|prefer|writ|\w+ing$)", ban.lead or ban.before)
    is_data = not is_used and re.fullmatch(r"[a-z]\w*[_A-Z]\w*|[A-Z_]+|id|type|list|dict|set|int|str", name)
    is_a_suffix = re.fullmatch(r"\.[a-z_]+", name) and not re.search(r"\b(?:call|method)", reading.prose)
    if is_command(name) or (is_path(name) and not name.startswith("../")) or is_data or is_a_suffix:
        return None
    if code.has_many_uses(name) and _has_other_purposes(ban, reading):
        return None
    replaces_a_call = ban.is_contrast and others and re.match(rf"\w+[.(]|\w+_{re.escape(name)}$", others[0])
    is_called = ban.lead.startswith("call") or replaces_a_call
    if is_called and name.isalpha() and not (keyword.iskeyword(name) or code.rule_against_code(name)):
        names = [f"{name}()"]
    if (rule := code.rule_against_all(names, others)) is None:
        return None
    return _limited(Suggestion(rule, one_glob(files or files_of_language(reading.prose)), replacement))


def _is_a_module(ban: Ban, reading: Reading, others: list[str]) -> bool:
    name = reading.named(ban.marks)[0]
    is_imported = re.search(r"\b(?:import|depend|install|pull in)", ban.lead or ban.before.partition(" ")[0])
    is_called_one = re.match(r" (?:package|library|module|dependency|crate)\b", ban.tail)
    if is_path(name) and "/" not in name:
        return False
    if is_imported or (is_called_one and len(ban.marks) == 1) or re.fullmatch(LIBRARIES, name):
        return True
    if is_command(name) or code.rule_against_code(name) or re.search(r"/$|\.\w+$", name):
        return False
    # A plain word may be anything, such as a branch. Its looks, or the rest of the lesson, must tell.
    api = rf"\w+[.:]\w+(?:\(\))?|(?:[A-Z][a-z]+){{2,}}|{LIBRARIES}"
    return bool(
        re.fullmatch(r"node:\w+|@?[\w.-]*(?:/[\w-]+)+", name)
        or (others and name in sys.stdlib_module_names)
        or re.search(r"\b(?:librar|dependenc|import|bundle)", reading.prose)
        or any(re.fullmatch(api, each) and not is_path(each) for each in others)
    )


def _never_edit(ban: Ban, reading: Reading) -> Suggestion | None:
    names = reading.named(ban.marks)
    place = re.search(r"(\S+) (?:in|inside|under|within|of)(?: the| any)?$", ban.lead)
    is_a_part = place and not (_WHOLE_FILES.match(place[1]) or re.match(EDITING, place[1]))
    if _NOT_NEW.search(ban.lead) or (is_a_part and not (names and names[0].endswith("/"))):
        return None  # "the version in `package.json`" is only a part of it
    subject = "" if ban.is_contrast else ban.before
    limits = (places_in(each, reading) for each in (reading.clause.opener, subject, ban.tail))
    if any(each is None for each in limits) or narrows(subject) or re.match(r",? (?:to|for) ", ban.tail):
        return None
    if not names and reading.own_files and ban.lead.endswith("this file"):
        return Suggestion(Rule(never_edit=reading.own_files))
    if not names and re.search(r"generated (?:files?|code|output)", ban.lead):
        names = reading.named(reading.antecedent(is_path))
    paths, is_a_folder = [*filter(is_path, names)], re.match(" (?:director|folder)", ban.tail)
    globs = files_of(ban.marks + ban.tail, reading) if is_a_folder else globs_of(paths, ban.marks)
    # Beside `internal/docs`, `docs/` is the one at the root.
    inner = {f"**/{folder}/**" for each in reading.names if is_path(each) for folder in each.split("/")[1:]}
    globs = [each.removeprefix("**/") if each in inner else each for each in globs or []]
    return Suggestion(Rule(never_edit=glob)) if (glob := one_glob(globs)) else None


def _limited(suggestion: Suggestion) -> Suggestion:
    """A pattern needs no anchor to keep to one language."""
    rule, suffix = suggestion.rule, re.fullmatch(r"\*\.\{?(\w+)(?:,\w+\})?", suggestion.files or "")
    language = language_of(f"x.{suffix[1]}") if suffix and "pattern" in rule else None
    if language is None:
        return suggestion
    return suggestion._replace(rule=Rule(pattern=rule["pattern"], language=language.name), files=None)
