"""What a name such as `DB_PASSWORD_STAGING` or `next_page_token` says of its value."""

import re
from enum import Enum, auto
from functools import lru_cache


class Meaning(Enum):
    PASSWORD = auto()  # people choose it, so it may look like anything
    CREDENTIAL = auto()  # a machine issues it, so it is not made of words
    AMBIGUOUS = auto()  # `key` and `token` name many things that are no secret
    HARMLESS = auto()


_PASSWORD = (
    "pass(?:word|wd|wort|phrase|code)|pwd|senha|contrase.a|mot de passe|[Пп]ароль|密码|パスワード|비밀번호"
)
# Any name that says something of a secret holds one of these.
NOUN = rf"{_PASSWORD}|pass|pw|psk|_pat|secret|token|key|cred|auth|cookie|sess(?:ion)?id|密钥|令牌"

_WORD = re.compile(r"mot de passe|[A-Z]?[a-zñ]+|[A-Z]+(?![a-z])|[^\W\da-zA-Z_]+")
_NOUN_OF_A_WORD = re.compile(
    rf"(.*?)({_PASSWORD}|pass|pw|psk|pat|secret|token|key|cred(?:ential)?|auth(?:orization)?|cookie|sess(?:ion)?id"
    r"|密钥|令牌)s?"
)


def _words(written: str) -> frozenset[str]:
    return frozenset(written.split())


# Before `key` or `token`: it opens something, or it only names or orders something.
_GRANTS_ACCESS = _words(
    "api access account admin app auth bearer bot client consumer deploy encryption license master oauth "
    "personal private refresh secret service session shared signing subscription"
)
_IDENTIFIES = _words(
    "cache cancellation continuation cursor dedup design foreign host idempotency lookup next object page "
    "pagination partition pub public publishable routing row site sort unique"
)
# After the noun: the value is a fact about the secret, or is the secret itself.
_DESCRIBES = _words(
    "alias algorithm arn checksum class digest dir endpoint env field file fingerprint format hash hasher "
    "header helper id index label mode name path policy prefix provider ref type uri url var version"
)
_IS_ITSELF = _words(
    "b base data default dev development hex live local new old prod production qa stage staging test value"
)


@lru_cache(maxsize=1_024)
def meaning_of(name: str) -> Meaning:
    words = [word.lower() for word in _WORD.findall(name)]
    nouns = [(place, found) for place, word in enumerate(words) if (found := _NOUN_OF_A_WORD.fullmatch(word))]
    if not nouns:
        return Meaning.HARMLESS
    place, found = nouns[-1]
    glued, noun = found.groups()
    after = set(words[place + 1 :])
    if after & _DESCRIBES or words[:2] == ["public", "key"]:
        return Meaning.HARMLESS
    qualifier = glued or (words[place - 1] if place else "")
    meaning = _meaning_of_noun(noun, qualifier, is_glued=bool(glued), is_variable=name.isupper())
    if after <= _IS_ITSELF or meaning is Meaning.HARMLESS:
        return meaning
    # `PASSWORD_EU` is a password, and `password_rules` is not. The value has to show which this is.
    return Meaning.CREDENTIAL if meaning is Meaning.PASSWORD and name.isupper() else Meaning.AMBIGUOUS


def describes(name: str) -> bool:
    """As `request id` and `next_page_token` do, it says that its value is no secret."""
    words = {word.lower() for word in _WORD.findall(name)}
    return bool(words & _DESCRIBES or words & _IDENTIFIES)


def _meaning_of_noun(noun: str, qualifier: str, *, is_glued: bool, is_variable: bool) -> Meaning:
    if qualifier == "no" or (noun == "pat" and is_glued):
        return Meaning.HARMLESS
    if noun in ("key", "token"):
        if qualifier in _IDENTIFIES:
            return Meaning.HARMLESS
        if qualifier == "secret" and is_variable:
            return Meaning.PASSWORD
        return Meaning.CREDENTIAL if qualifier in _GRANTS_ACCESS else Meaning.AMBIGUOUS
    if noun in ("pass", "pw"):
        if is_variable and qualifier and not is_glued:
            return Meaning.PASSWORD
        return Meaning.AMBIGUOUS if is_glued else Meaning.CREDENTIAL
    if noun.startswith(("secret", "cred", "psk", "密钥")):
        return Meaning.PASSWORD if noun == "secret" and is_variable else Meaning.CREDENTIAL
    return Meaning.PASSWORD if re.fullmatch(_PASSWORD, noun) else Meaning.AMBIGUOUS
