"""The secrets that their shape or their place gives away. Every pattern is bounded, or linear in the text."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pmb_lsp.domain.secrets.randomness import randomness
from pmb_lsp.domain.secrets.values import Look, is_random, look_of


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
_VALUE = (
    r"""(?:\\?(?P<quote>["'`]))?"""
    r"""(?P<secret>(?(quote)(?:(?!\\?(?P=quote))[^\n]){1,4096}|[^\s"'`,;\\]{1,4096}))"""
)
_ARGUMENTS = r"(?:[^\n|;&]{0,200}? )?"
_USER_AND_PASSWORD = (
    r"""(?<!\S)(?:-[a-zA-Z]{0,3}[ua] ?|--(?:proxy-)?user[ =])["']?"""
    r"""[\w.@+-]{0,128}:(?!//|:)(?P<secret>[^\s"']{3,256})"""
)


def _looks(least: Look) -> Callable[[re.Match[str]], bool]:
    return lambda match: look_of(match["secret"], quoted=True) >= least


def _is_clients_password(match: re.Match[str]) -> bool:
    """`-pipe` and `-port` are other flags."""
    return _looks(Look.WORDS)(match) and not re.search(r" -p[a-z]{1,4}\Z", match[0])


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
    Kind(
        "service-key",
        ("re_", "lsv2_"),
        rf"{_START}(?:re|lsv2_(?:pt|sk))_(?P<tail>\w{{10,}})",
        lambda match: is_random(match["tail"]),
    ),
    Kind("aws-key-id", ("akia", "asia"), rf"{_START}(?:AKIA|ASIA)[A-Z0-9]{{12,}}"),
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
    # A token in place of the user.
    Kind("secret", ("://",), r"://(?P<secret>[\w-]{16,256})(?::[\w-]{0,20})?@", _looks(Look.DIGEST)),
    # A port and a path are no password, though an @ may follow them.
    Kind(
        "password",
        ("://",),
        r"://(?:\[[\w:-]{1,40}\]|[^\s/:@\[]{0,128}):(?!\d+[/#?])"
        r"(?P<secret>[^\s\[$<{][^\s\"']{0,255})(?=@[\w\[])",
    ),
    Kind(
        "signature",
        ("sig=", "signature="),
        r"[?&;](?i:sig|(?:x-\w{1,8}-)?signature)=(?P<secret>[\w%+/=-]{16,})",
    ),
    Kind(
        "authorization",
        ("authorization",),
        r"""(?i:authorization[\\"'\]]{0,3} ?[:=,] ?[\\"']{0,2}(?:basic|bearer|bot|token|apikey) +)"""
        r"(?P<secret>[\w+/=.~-]{6,})",
        _looks(Look.LABEL),
    ),
    Kind(
        "authorization",
        ("bearer ", "basic "),
        r"(?:(?i:\bbearer)|\bBasic) +(?P<secret>[\w+/=.~-]{10,})",
        _looks(Look.DIGEST),
    ),
    Kind(
        "cookie",
        ("cookie",),
        r"""(?i:cookie)[\\"'\]]{0,3}(?: ?[:=,] ?| )[\\"']{0,2}(?:[\w.-]{1,64}=[^\s"';]{0,7}; ?){0,8}"""
        r"""[\w.-]{1,64}=(?P<secret>[^\s"'$<{\[][^\s"';\\]{7,}(?:; ?[^\s"';\\]+)*)""",
        lambda match: any(look_of(value) >= Look.MIXED for value in re.split(r"[;=]", match["secret"])),
    ),
    # A user and a password. `-u` is also docker's user and group, and git's upstream.
    Kind("password", ("curl ",), rf"\bcurl {_ARGUMENTS}{_USER_AND_PASSWORD}", _looks(Look.WORDS)),
    Kind("password", ("-u", " -a"), _USER_AND_PASSWORD, _looks(Look.MIXED)),
    Kind(
        "password",
        ("@",),
        r"""(?<![\w/:.-])[\w.-]{1,64}[:/](?P<secret>[^\s"'/:@]{6,256})@(?!sha\d|v?\d+\.\d+(?:\.\d+)?(?![\d.]))\w""",
        _looks(Look.DIGEST),
    ),
    Kind(
        "password",
        ("@tcp(", "@unix("),  # Go's addresses of databases
        r"""(?<![\w/:.-])[\w.-]{1,64}:(?P<secret>[^\s"']{4,256})@(?:tcp|unix)\(""",
        _looks(Look.WORDS),
    ),
    Kind(
        "password",
        ("auth", "login", "credential"),
        r"""(?i:auth|login|credential)\w{0,20}(?: ?[=:] ?)?[(\[]\\?["']?[\w.@+-]{0,128}\\?["']?, ?"""
        r"""\\?["'](?P<secret>[^\s"'\\]{4,256})\\?["'] ?[)\]]""",
        _looks(Look.MIXED),
    ),
    # Short flags: of a client that is known to take a password so, after a user's name, or of any program.
    Kind(
        "password",
        (" -p", " -a"),
        rf"(?<![\w/.-])(?<!name )(?:(?:mysql\w*|mariadb) {_ARGUMENTS}-p"
        rf"|(?:sshpass|(?:docker|podman|az|registry) login|mongo(?:sh|dump|restore)) {_ARGUMENTS}-p ?"
        rf"|sqlcmd {_ARGUMENTS}-P ?|redis-cli {_ARGUMENTS}-a ){_VALUE}",
        _is_clients_password,
    ),
    Kind(
        "password",
        (" -p", " -w"),
        rf" (?:-[uUD]|--user(?:name)?)[ =]?\S{{1,200}} {_ARGUMENTS}-[pPw] ?{_VALUE}",
        lambda match: _looks(Look.MIXED)(match) and not re.search(r"[/:]", match["secret"]),
    ),
    Kind("password", (" -p", " -a", " -w", " -k"), rf" -[pPawk] {_VALUE}", _looks(Look.RANDOM)),
    Kind(
        "password",
        ("machine ",),  # .netrc
        r"\bmachine [\w-]{1,63}\.\S{1,255}\s{1,20}(?:login \S{1,128}\s{1,20})?password (?P<secret>\S{4,256})",
        _looks(Look.WORDS),
    ),
    Kind(
        "password",
        ("password '", "identified "),  # SQL
        r"(?:PASSWORD|(?i:with password|identified (?:with \w{1,40} )?by)) '(?P<secret>[^\s']{4,256})'",
        _looks(Look.WORDS),
    ),
)

# A prefix that abbreviates a thing makes the id of that thing. Any other is taken for a provider's.
_THINGS = (
    "acct asst batch call ch chatcmpl cmpl cs cus evt file id in md5 msg org pi pk pm price prod proj prt "
    "req resp rs run ses sess session seti sha1 sha256 sha384 sha512 sub thread toolu tooluse txn user vs"
)


def _has_a_providers_prefix(match: re.Match[str]) -> bool:
    prefix, tail = re.split(r"[_-]", match["prefix"]), match["tail"]
    if prefix[0] in _THINGS.split() or not is_random(tail):
        return False
    # A digest often follows a word, as in `cache-3f78...`, so only a prefix that is no word marks a key.
    is_word = len(prefix[0]) > 2 and randomness(prefix[0]) < 2
    return not (tail.islower() or tail.isupper()) or (len(tail) >= 24 and not is_word)


# Agents' ids for their conversations and calls look the same, so this one is for text, never for an id.
UNLISTED_KEY = Kind(
    "service-key",
    (),
    rf"{_START}(?<![/.-])(?P<prefix>(?:[a-z][a-z\d]{{1,11}}[_-]){{1,3}})(?P<tail>[A-Za-z\d]{{20,}}+)"
    r"[\w-]{0,256}+(?![/.]\w)",
    _has_a_providers_prefix,
)
