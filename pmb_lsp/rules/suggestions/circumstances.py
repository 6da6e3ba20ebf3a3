"""What a clause says of where and when it holds: some files, a moment, or what no rule can check."""

import re

from pmb_lsp.rules.suggestions.clauses import Reading, words_of
from pmb_lsp.rules.suggestions.file_kinds import files_of_kind
from pmb_lsp.rules.suggestions.names import MARK, NAMES, glob_of, globs_of, is_command, is_path, start_of
from pmb_lsp.triggers.inference import TEST_FILES

A_CHANGE = (
    r"(?:chang|updat|mak|writ|complet)(?:e[sd]?|ing)|made|modif\w+|implement\w*|perform\w*|done|tasks?"
    r"|(?:edit|touch|finish|work|add|alter)(?:s|ed|ing)?"
)
# Words that narrow nothing, since they speak of the whole project, or of anyone who works on it.
_ANYWHERE = re.compile(
    r"an?|the|this|these|our|your|any|all|each|every|and|or|of|to|in|under|single|new|whole|entire|always"
    r"|you|you've|you're|we|i|have|has|been|are|is|agents?|claude|contributors?|(?:any|every)(?:where|thing)"
    r"|projects?|repo|repository|monorepo|workspace|codebase|code|sources?|files?|folders?|director(?:y|ies)"
    r"|committed|merged|root|contents?|first|also|unit|please|here|set|series|batch|round|piece|features?"
    r"|team|machines?|react|application|app|must|should|on|async|\w+ly"
    r"|substantive|significant|notable|meaningful|non-trivial"
)
_A_PART_OF_THE_CODE = re.compile(
    r"\b(?:code|packages?|modules?|crates?|layers?|librar(?:y|ies)|handlers?|services?|components?"
    r"|controllers?|scripts?|tests?|views?|workers?|routes?|models?|migrations?|templates?)\b"
)
_CONDITION = re.compile(
    r"\b(?:if|when(?:ever)?(?! \w+ing)|while|until|without|outside|during|where(?:ver)?|after|before|against"
    r"|together|in parallel|twice|once|as an?|as needed|only (?:in|for|on)|inside an?|that|whose)\b"
    r"|\b(?:for|to|on|in) (?:the )?(?:production|staging|main|master|windows|macos|linux|ci)\b"
)
_PREPOSITION = (
    r"in|inside|within|under|across|throughout|from|on|into|for|to|when|with|via|through|using|by|as"
)
_PHRASE = re.compile(rf"(?<![\w-])({_PREPOSITION}) ((?:(?!\b(?:{_PREPOSITION}|use|call|run) )[^,])*)")
_HANDING_IN = {
    "git commit": r"commit(?:s|ting|ted)?",
    "git push": r"push(?:es|ing|ed)?",
    "gh pr create": r"prs?|pull",
    "": r"(?:finish|complet|finaliz|conclud|hand|wrap|submit|respond|report|claim|declar|consider)\w*"
    r"|done|ready|end(?:ing)?|stop(?:ping)?",
}


def narrows(text: str) -> bool:
    return not all(_ANYWHERE.fullmatch(each) for each in words_of(text))


def files_of(place: str, reading: Reading) -> list[str] | None:
    """Globs, or none for all files. None if it speaks of something that no glob stands for."""
    names, words = reading.named(place), words_of(place)
    if names and names != ["python"]:
        if package := re.search(rf"{MARK} (package|folder|directory|module|layer|crate)", place):
            is_flat = package[1] == "package" and not is_path(names[0])  # those below it are other packages
            return [f"**/{each}/*" if is_flat else glob_of(each) for each in names]
        names = [f"*{each}" if re.fullmatch(r"\.\w+", each) and not is_path(each) else each for each in names]
        return globs_of(names, place) if all(is_path(each) or each[:2] == "*." for each in names) else None
    if tool := re.search(r"\b(tailwind|vite|vitest|webpack|jest|eslint|babel|postcss) config", place):
        return [f"{tool[1]}.config.*"]  # the tool itself looks for this name
    if any(narrows(each) and not files_of_kind(each) for each in words):
        return None
    kinds = [*filter(None, map(files_of_kind, words + names))]
    return [TEST_FILES] if TEST_FILES in kinds else kinds


def places_in(text: str, reading: Reading, *, is_advice: bool = False) -> list[str] | None:
    """The files that an order is limited to. None if it has a limit that no rule can check.

    In advice, such as "keep it in a table", a place is mostly part of what is advised.
    """
    text = re.sub(r"\bto be able\b.*|\bto (?:avoid|prevent|keep|ensure)\b.*", "", text)  # these give a reason
    if _CONDITION.search(re.sub(r"\b(?:that|as an?|once)\b", "", text) if is_advice else text):
        return None
    files: list[str] = []
    for head, place in _PHRASE.findall(re.sub(r"\w+ (?:it|them)$", "", text)):
        is_a_place = head in ("in", "inside", "within", "under", "across", "throughout")
        is_code = _A_PART_OF_THE_CODE.search(place) or any(each[-1] == "/" for each in reading.named(place))
        if (is_a_place and is_code) if is_advice else (is_a_place or head in ("from", "on", "into")):
            if (found := files_of(place, reading)) is None and not (reading.is_anchored and head != "on"):
                return None
            files += found or []
    return files


def files_of_subject(subject: str, reading: Reading, *, is_advice: bool) -> list[str] | None:
    """Who must not do a thing says where that holds. Advice is more often about a topic than a place."""
    if is_advice:
        head = re.split(rf"{MARK}|,|\b(?:{_PREPOSITION}|use|the|a|run)\b", subject)[0]
        opening = " ".join(head.split()[:3])
        part = _A_PART_OF_THE_CODE.search(opening) or re.search("this (?:package|module|layer)", subject)
        is_its_object = re.match(r"(?:writ|mak|creat|build|install|add|format|lint)\w* ", opening)
        located = re.match(rf"(?:\S+ ){{1,3}}(?:in|under) {NAMES} (?!with|via|through|using|$)", subject)
        subject = part.string[: part.end()] if part and not is_its_object else ""
        subject = located[0] if located and part else subject
    names = reading.named(subject)
    if len(names) == 1 and names[0].isalpha() and names[0].islower() and not words_of(subject):
        return None if is_command(names[0]) else [glob_of(names[0])]
    found = [] if subject.strip() in ("modules", "packages") else files_of(subject, reading)
    return [] if found is None and reading.is_anchored else found


def changed_files(change: str, reading: Reading) -> list[str] | None:
    """Those of "after you change ...". To add a file is not just any change to one."""
    verbs = re.findall(rf"\b(?:{A_CHANGE})\b", change)
    rest = re.sub(rf"\b(?:{A_CHANGE})\b", "", change)
    if all(each.startswith("add") for each in verbs) or re.search(r"\w (?:that|which) ", rest):
        return None
    if re.fullmatch(
        r"(?:you|any|each|every|to|of| )*(?:it|them|th[eo]se|one|either|there)( files?)? *", rest
    ):
        earlier = reading.earlier[0].text if reading.earlier else ""
        rest = reading.antecedent(is_path) or "".join(re.findall(MARK, earlier)[:1]) or rest
    elif re.search(r"\b(?:this|these) (?:file|folder|director|package|module|source)|\bhere\b", rest):
        rest = reading.antecedent(is_path) or "some part"
    found = files_of(rest, reading)
    if found is None:  # of several occasions, the first is enough
        found = files_of(re.split(r",| and | or ", rest)[0], reading) or None
    return [] if found is None and reading.is_anchored else found


def command_after(moment: str, reading: Reading) -> str | None:
    """What "before ..." comes before: a command, or "" for the end of the turn. None if it is neither."""
    if re.match(rf"(?:(?:you|run|running|any|each|every|a) )*{MARK}", moment):
        name = reading.named(moment)[0]
        return start_of(name) if is_command(name) else None
    words = [] if moment.startswith("merging") else words_of(moment)
    starts = (start for start, verb in _HANDING_IN.items() if any(re.fullmatch(verb, each) for each in words))
    return next(starts, None)
