"""The kinds of secret that are recognised. Every pattern is bounded, or linear in the text."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    hints: tuple[str, ...]  # the pattern runs only on text that holds one of these, in any case
    pattern: str  # all but a group named `secret` is context, and is kept
    is_secret: Callable[[re.Match[str]], bool] = bool


# A key starts a word, or follows an escape: \n in JSON, %20 in a URL, a colour code in a terminal.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=[\d\[]m))"
# pytest and others shorten a long value to its start and its end.
_CUT = r"(?:\.\.\.[\w+/=-]+)?"
# A digit, a capital or a long run tells a key from a name such as npm_config_cache or hf_hub_download.
_RANDOM = r"(?=[\w-]{0,40}?(?:[A-Z]|[a-z]\d[a-z\d]|\d[a-z\d]{3}|[a-z]{20}))"
_RANDOM_TAIL = rf"{_RANDOM}(?![A-Z_]+(?![\w-]))[\w-]{{8,}}(?:\.[\w-]{{8,}})*=*{_CUT}"
_PREFIXES = {
    "stripe-key": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    "github-token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "gitlab-token": "glpat- glrt- gldt- glptt- glcbt-",
    "slack-token": "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-",
    "google-key": "AIza GOCSPX- ya29.",
    "registry-token": "npm_ pypi-Ag rubygems_ dckr_pat_ hf_",
    "model-key": "gsk_ xai- pplx- r8_ nvapi-",
    "service-key": (
        "dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ hvs. hvb. dp.pt. dp.st. lin_api_ ntn_ "
        "sntryu_ sbp_ sb_secret_ nfp_ pscale_tkn_ pscale_pw_ PMAK- ATATT sq0atp- sq0csp- "
        "glsa_ figd_ tskey- pmblsp_ AGE-SECRET-KEY-"
    ),
}
_SECRET_WORDS = ("pass", "pwd", "secret", "token", "key", "credential", "auth")
SECRET_NAME = (
    r"(?i:pass(?:word|wd|phrase)|(?<=_)pass|pwd|secret|token|credentials?|(?<=_)auth"
    r"|(?:api|access|account|app|auth|client|encryption|license"
    r"|master|private|secret|signing)[_ -]?key(?:[_-](?:base|data))?)"
)
_VALUE = (
    r"""(?:\\?(?P<quote>["'`]))?"""
    r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote))[^\n]){1,4096}|[^\s"'`,;\\]{1,4096}))"""
)
# What can stand between a name and its value: a type, or the second field of a pair as Kubernetes has them.
_TYPED = r""":? [&\w][\w\[\]|' ]{0,24} = (?=["'`])"""
_THEN_ITS_VALUE = r""",?\s{1,40}\\?"?value\\?"?[:=] ?"""
_NO_SECRET = re.compile(
    r"""[$<{\[(=]|(?:\.{0,2}|~)/(?!\S*=\Z)|\.\.\.|\w+://[^@]*\Z"""
    r"""|%(?:[({]|\d*[sdrv]\b|(?-i:[A-Z_]+)%)|\*{3}|(?-i:[*-]+[a-z_.-]*\d*)\W*\Z"""
    r"""|(?:#[0-9a-f]{3,8}|x+|true|false|null|none|nil|undefined|required|string)\W*\Z""",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"[A-Za-z_][\w.:]*(?:[(\[<].*|(?:\.[A-Za-z_]\w*|::\w+)\W*)|[&!]?[A-Za-z_]+[^\w]*|[iuf]\d+\W*"
)
_LOOKS_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]+\d+[A-Za-z]")


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """`password = form.password` and `token: str` are code. A literal, or a shell's variable, is a secret."""
    value, name = match["secret"], match["name"]
    if len(value) < 4 or _NO_SECRET.match(value):
        return False
    is_password = name.lower().startswith(("pass", "pwd"))
    if match["quote"]:
        return is_password or (" " not in value and (len(value) >= 16 or not _CODE.fullmatch(value)))
    head = re.split(r"[(\[<]", value)[0]
    if _LOOKS_RANDOM.search(head):
        return True
    # With no space around it, `=` is a shell's or a URL's, unless this is a keyword argument.
    if match["sign"] == "=" and head == value and not value.isupper():
        is_word = re.fullmatch(r"[A-Za-z]{8,}|[^_]*\d[^_]*", value) and name.lower() not in value.lower()
        if name.isupper() or (is_password and is_word):
            return True
    if _CODE.fullmatch(value) or re.fullmatch(r"[a-z]+(?:[.-][a-z]+)+[.-]\d{1,3}\W*", value):
        return value.isalpha() and (len(value) >= 20 or (is_password and _is_scrambled(value)))
    is_number, has_digit = not re.search("[A-Za-z]", value), bool(re.search(r"\d", value))
    return is_password if is_number else has_digit or not re.fullmatch(r"[A-Za-z/-]+\W*", value)


def _is_scrambled(letters: str) -> bool:
    """A name in camel case has fewer capitals."""
    return len(letters) >= 12 and 0.3 < sum(map(str.isupper, letters)) / len(letters) < 0.9


def _is_given_secret(match: re.Match[str]) -> bool:
    return not _NO_SECRET.match(match["secret"])


def _is_not_a_word(match: re.Match[str]) -> bool:
    return _is_given_secret(match) and not re.fullmatch(r"[A-Z]?[a-z_]{1,12}\W*", match["secret"])


def _is_flags_secret(match: re.Match[str]) -> bool:
    """In prose a flag is followed by any word: `--token is required`."""
    value = match["secret"]
    is_prose = (
        match["sign"] != "=" and not match["quote"] and re.fullmatch(r"(?:[a-z]{1,8}|[A-Z_]+)\W*", value)
    )
    return not is_prose and _is_given_secret(match)


def _by_prefix(name: str, written: str) -> Kind:
    prefixes = written.split()
    pattern = rf"{_START}(?:{'|'.join(map(re.escape, prefixes))}){_RANDOM_TAIL}"
    return Kind(name, tuple(prefix.lower() for prefix in prefixes), pattern)


KINDS = (
    Kind("anthropic-key", ("sk-ant-",), rf"{_START}sk-ant-[\w-]{{4,}}{_CUT}"),
    Kind(
        "openai-key",
        ("sk-",),
        # Capitals or a long unbroken run tell a key from a name such as sk-learn-preprocessing-v2.
        rf"{_START}sk-(?:(?:proj|svcacct|admin)-[\w-]{{4,}}"
        rf"|(?=[\w-]{{0,40}}?(?:[A-Z]|[a-z0-9]{{16}}))[\w-]{{20,}}){_CUT}",
    ),
    *(_by_prefix(name, prefixes) for name, prefixes in _PREFIXES.items()),
    Kind(
        "service-key",
        ("sg.", "dapi", "cio", "oy2", "key-", ":aa", "sntrys_", "glc_"),
        rf"{_START}(?:SG\.[\w-]{{16,}}\.[\w-]{{8,}}|(?:dapi|key-)[0-9a-f]{{24,}}"
        r"|(?:sntrys|glc)_[\w+/=]{32,}"
        r"|(?:cio|oy2)(?=\w{0,40}\d)[A-Za-z\d]{28,}|(?:bot)?\d{8,10}:AA[\w-]{30,})",
    ),
    Kind("service-key", tuple(f"sk{digit:x}" for digit in range(16)), rf"{_START}SK[0-9a-f]{{32}}\b"),
    Kind("aws-key-id", ("akia", "asia"), rf"{_START}(?:AKIA|ASIA)[A-Z0-9]{{12,}}"),
    Kind(
        "aws-secret",
        ("secret", "token"),
        r"(?i:secret[_ -]?(?:access[_ -]?)?key|aws[_ -]?secret|session[_ -]?token)"
        r"(?:[\s\\\"'`:=>]|is\b){1,64}(?P<secret>[A-Za-z0-9/+]{40,}=*)",
    ),
    Kind(
        "private-key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{32})"
        r"[\s\S]*?(?:-----END [A-Z ]{0,30}-----|\Z)",
    ),
    # The end of one, where an excerpt has lost its start.
    Kind(
        "private-key",
        ("private key",),
        r"(?m)(?:^|(?<=\\n))[A-Za-z0-9+/=]{20,80}(?:\r?\n|\\n)(?:[A-Za-z0-9+/=]{1,80}(?:\r?\n|\\n)){0,120}+"
        r"-----END [A-Z ]{0,20}PRIVATE KEY",
    ),
    Kind("jwt", ("eyj",), rf"{_START}(?<!-)eyJ[\w-]{{8,}}+\.[\w-]{{4,}}(?:\.[\w-]*)*"),
    Kind(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,})",
    ),
    # A port and a path are no password, though an @ may follow them.
    Kind(
        "password",
        ("://",),
        r"://(?:\[[\w:-]{1,40}\]|[^\s/:@\[]{0,128}):(?!\d+/)"
        r"(?P<secret>[^\s\[$<{][^\s\"']{0,255})(?=@[\w\[])",
    ),
    Kind(
        "secret",
        ("://",),
        r"://(?P<secret>(?=[\w-]{0,40}\d)[\w-]{24,256})(?::(?:x-oauth-basic)?)?@",  # a token as the user
    ),
    Kind(
        "signature",
        ("sig=", "signature="),
        r"[?&;](?i:sig|(?:x-\w{1,8}-)?signature)=(?P<secret>[\w%+/=-]{20,})",
    ),
    Kind(
        "authorization", ('"auth',), r'''"auth\\?": ?\\?"(?P<secret>[A-Za-z0-9+/]{16,}=*)\\?"'''
    ),  # Docker's
    Kind(
        "authorization",
        ("authorization", "bearer"),
        r"""(?i:authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}"""
        r"""(?:(?:basic|bearer|bot|token|apikey) +(?=[\w+/=.~-]{6})|(?=[\w+/=.~-]{20}))"""
        r"|\bbearer +(?=[\w+/=.~-]{0,40}\d))(?P<secret>(?![a-z.]{1,15}(?![\w+/=~-]))[\w+/=.~-]{6,})",
    ),
    Kind(
        "cookie",
        ("cookie",),
        r"""(?i:\bcookie): [\w.-]{1,64}=(?P<secret>[^\s"'$<{\[][^\s"';]{7,}(?:; ?[^\s"';]+)*)""",
    ),
    Kind(
        "password",
        ("-u",),
        r"""(?<!\S)(?:-[a-zA-Z]{0,3}u ?|--(?:proxy-)?user[ =])["']?"""
        r"""[\w.@+-]{1,128}:(?!\d+\b|//|:)(?P<secret>[^\s"']{3,256})""",
        _is_given_secret,
    ),
    Kind(
        "password",
        (" -p", " -a"),
        r"(?:(?<![\w/.-])(?<!name )(?:(?:mysql\w*|mariadb) (?:[^\n|;&]{0,200}? )?-p"
        r"|(?:sshpass|(?:docker|podman|az|registry) login|mongo(?:sh|dump|restore)) "
        r"(?:[^\n|;&]{0,200}? )?-p ?"
        rf"|redis-cli (?:[^\n|;&]{{0,200}}? )?-a )){_VALUE}",
        _is_given_secret,
    ),
    Kind(
        "password",
        ("machine ",),  # .netrc
        r"\bmachine \S{1,255}\s{1,20}(?:login \S{1,128}\s{1,20})?password (?P<secret>\S{4,256})",
        _is_not_a_word,
    ),
    Kind(
        "password",
        ("password '", "identified by '"),  # SQL
        r"(?:PASSWORD|(?i:with password|identified by)) '(?P<secret>[^\s']{4,256})'",
        _is_given_secret,
    ),
    Kind(
        "secret",
        ("</",),
        rf"{SECRET_NAME}>(?P<secret>[^\s<]{{4,4096}})</",
        _is_not_a_word,
    ),
    Kind(
        "secret",
        _SECRET_WORDS,
        rf"(?<![\w-])--[\w-]{{0,40}}?{SECRET_NAME}(?P<sign>=| +){_VALUE}",
        _is_flags_secret,
    ),
    Kind(
        "secret",
        _SECRET_WORDS,
        rf"""(?P<name>{SECRET_NAME})(?:\\?["']\]?)?"""
        rf"""(?P<sign>{_TYPED}|{_THEN_ITS_VALUE}|[ \t]{{0,40}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,40}}"""
        rf"""| is (?=\S{{0,256}}\d)){_VALUE}""",
        _is_assigned_secret,
    ),
)
