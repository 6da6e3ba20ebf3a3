import json
import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pmb_lsp.code.syntax.outline import read_outline
from pmb_lsp.code.syntax.source import Source
from pmb_lsp.domain.redaction import redact, redact_value
from pmb_lsp.exchange import shared_files
from pmb_lsp.exchange.transcripts import Dialogue
from pmb_lsp.outcomes.junit.reader import read_report
from pmb_lsp.outcomes.output import REPORTED_OUTPUT, excerpt, redacted
from pmb_lsp.recall.query import within_limit
from tests.support.invented_secrets import invent

# Invented, and joined here so that no scanner takes this file for a leak.
TAIL = "Zq7Xw3Vb9Nm2Kj5Hg8Fd1Sa4Pl6Oi0UyTrEwQ12x"
PREFIXES = [
    "sk-",
    "sk-proj-",
    "sk-ant-api03-",
    "sk_live_",
    "rk_test_",
    "whsec_",
    "ghp_",
    "ghs_",
    "github_pat_",
    *"glpat- xoxb- AIza npm_ pypi-Ag hf_ dckr_pat_ gsk_ hvs. shpat_ cio".split(),  # noqa: SIM905
]
SECRETS = [
    *(prefix + TAIL for prefix in PREFIXES),
    "AKIA" + TAIL.upper()[:16],
    f"aws_secret_access_key = {TAIL}",
    f'"SecretAccessKey": "{TAIL}"',
    f"AKIA{TAIL.upper()[:16]},{TAIL}",
    f"aws_secret_access_key          = /{TAIL[1:]}",
    f"ghp_{TAIL[20:30]}...{TAIL[:15]}",
    f"postgres://app:{TAIL}@db/main",
    f"postgres://app:a/b@{TAIL}@db/main",
    "-----BEGIN RSA " + f"PRIVATE KEY-----\n{TAIL}\n-----END RSA PRIVATE KEY-----",
    f"\n{TAIL}\n-----END RSA PRIVATE KEY-----",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{TAIL}",
    f"SG.{TAIL[:22]}.{TAIL}",
    f"https://hooks.slack.com/services/T0/B0/{TAIL}",
    f"Authorization: Basic {TAIL}==",
    f'{{"authorization": "Bearer {TAIL}"}}',
    f" Cookie: session={TAIL}",
    f" curl -u admin:{TAIL[:14]} host",
    f" mysql -h db -p{TAIL[:14]}",
    f" --api-key {TAIL}",
    f" --db-password={TAIL[:14]}",
    f"DB_PASSWORD={TAIL[:14]}",
    f"password: {TAIL[:14]}",
    f"the password is {TAIL[:14]}",
    f'password = "correct horse {TAIL[:14]}"',
    f'{{\\"clientSecret\\": \\"{TAIL}\\"}}',
    f"https://api.example.org/v1?access_token={TAIL}",
    f"_authToken={TAIL}",
    f"api_key={TAIL[:14]}.{TAIL[14:]}",
    f"password={TAIL[:14]}(3)",
    f" docker login -u a -p {TAIL}",
]


def leaks(text):
    return TAIL[4:14].lower() in text.lower()


@given(
    st.sampled_from(SECRETS),
    st.text(max_size=20),
    st.sampled_from([" ", "=", '"', "\n", "\\n", "%20", "\x1b[31m", "KEY_", "密钥"]),
    st.text(max_size=20),
)
def test_a_secret_is_removed_wherever_it_stands(secret, before, joint, after):
    cleaned = redact(f"{before}{joint}{secret} {after}")

    assert not leaks(cleaned)
    assert redact(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "aws fix is in commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "see docs/sk-learn-integration-notes-for-beginners.md",
        "task-ant-colony-simulation-2024 and risk-proj-overview-2",
        "def disk_test_partitions(): secret_key = os.environ['KEY']",
        "https://example.org:8080/a@b and postgres://app:${PASSWORD}@db",
        "sales in ASIA are up",
        "pytest tests/test_login.py -p no:randomly; after login run mkdir -p build/out",
        "docker run --name mysql -p 3306:3306 mysql. Design token: color.primary.500",
        "connect(password=password, token=self.token2, secret=load(path))",
        "npm_config_cache, npm_lifecycle_event and hf_hub_download",
        "def log_in(password: str, token: Token | None = None): self.token = token; api_key=settings.api_key",
        "token = lexer.next_token(); if token == 'if': max_tokens=4096; secret: Option<String>",
        "export API_KEY=$API_KEY; PWD=/home/dev; password: ${{ secrets.DB }}; token: <your token>",
        "Pass --token with the key, and never --password on a shared host; docker run -u 1000:1000 image",
        "Send the Authorization: Bearer header. The token is short-lived. Secret: rotate it monthly",
        "git push -u origin main && mkdir -p build && pytest -p no:cacheprovider",
        "Draws are in src/components/Charts2/LineChart/Legends and sk-learn-preprocessing-v2",
        "password: PasswordField; token: str = ''; password=%s; password: ********; --token --verbose",
        "the machine asks password again; <token>identifier</token>; ssh://git@host/a.git?signature=none",
        "Never commit a file that starts with -----BEGIN RSA " + "PRIVATE KEY-----; use the vault",
        "The token is base64-encoded, decode it first",
        "The password is SHA-256 hashed before it is stored",
        "The API key is v2-only",
        "token: gpt-4o-mini counts differ",
        "Set pad_token=\"<|endoftext|>\" and eos_token='[SEP]'",
        "first pass: 2024-05-01 was slow",
        "compass: N45E heading",
        "Run docker run -u www-data:www-data to avoid root files",
        "git push -u origin:main fails",
        "Use fetch(url, {credentials: 'same-origin'}) always",
        "next_page_token: abc123 is opaque",
        "The --token flag takes a file; --password prompts-interactively",
        "Use Bearer OAuth2 tokens only",
        "AWS: the module src/Components/S3Uploader/UploadProgress1 is slow",
        "csrf_token: X-CSRF-Token2 header",
        "design token: blue-500 is the brand colour",
        "Use the spacing token: space_4x",
        "ssh://git@host:2222/repo and mailto me@x.test",
        "See https://host:8443#/users/@me",
        "Mysql: run mysql -u root -pipe",
        "private_key: id_ed25519 is the deploy key name",
        "auth: use_auth=oauth2 not basic",
        "The password is argon2id hashed, and the password must be 12+ characters",
        "cache key: 9f86d081884c7d659a2feaa0c55ad015; Idempotency-Key: 123e4567-e89b-12d3-a456-426614174000",
        "The token bug was fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
        "API_KEY_FILE=/run/secrets/key PASSWORD_MIN_LENGTH=12 TOKEN_URL=https://x.test/oauth2/token",
        "fields = ['password', 'email2', 'token', 'created_at']",
        "Request req_011CSHoEeqs5C35K2UUqR7Fy failed; clear cache-9f86d081884c7d659a2feaa0c55ad015",
        'errors = {"password": "Password is required"}; secret: db-creds-2',
        "The secret is AES-256-GCM encrypted; credential.helper=osxkeychain; psql --no-password analytics2",
        "--- PASS: TestRefreshToken_Expired401 (0.02s)",
        "The password reset failed, request id Zq7Xw3Vb9Nm2Kj5Hg8Fd",
        "re_compile2 wraps re.compile; docker run -u node:node -p 8080:80 app",
        "git log -p 3f786850e387; npm i @types/node@20.1.0; image: app:latest@sha256:9f86d081884c7d65",
    ],
)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "password"),
    [
        ("the staging password is {}", "hunter2"),
        ("log in with password {} on staging", "Winter-2024"),
        ("DB_PASSWORD_STAGING={}", "swordfish"),
        ("db:\n  password: {}\n  port: 5432", "swordfish"),
        ("psql --username app --password {}", "swordfish"),
        ("auth=('admin', '{}')", "P@ssw0rd!"),
        ("os.getenv('DB_PASSWORD', '{}')", "s3cr3t-pw"),
        ("JWT_SECRET={}", "keyboardcat"),
        ("password: {}", "481516"),
    ],
)
def test_a_password_that_a_person_made_up_is_removed(text, password):
    assert re.sub(r"\[REDACTED:\w+]", "{}", redact(text.format(password))) == text


def test_an_agents_id_is_kept_though_it_looks_like_a_key():
    assert redact_value(f"agent:turn_{TAIL}") == f"agent:turn_{TAIL}"
    assert not leaks(redact_value(f"it fails with turn_{TAIL}"))


def test_a_text_that_is_nothing_but_a_key_is_not_taken_for_an_id(project):
    project.ask("edit", project.remember("The key is in the vault"), "--text", f"acme_{TAIL}")

    assert not leaks(" ".join(project.contents()))


def test_a_users_own_patterns_and_exceptions_apply_and_cannot_stall_the_engine(project):
    project.ask("config", "set", "secrets.patterns", r"ACME-\d+", "(Z+)+Y")
    project.ask("config", "set", "secrets.allow", "hunter2")
    assert "RE2" in project.refusal("config", "set", "secrets.patterns", "(?<=a)b")
    assert "ordinary words" in project.refusal("config", "set", "secrets.patterns", r"\w+")

    stored = project.ask("remember", f"ACME-4711 with password: hunter2 {'Z' * 50_000}")

    assert stored["content"].startswith("[REDACTED:own] with password: hunter2 ZZ")


@pytest.mark.parametrize(
    "piece",
    [
        "token",
        "--a",
        "eyJaaaaaaaaa-",
        "password is ",
        "://a:",
        "-u a",
        "login ",
        "A" * 60 + "\n",
        "npm_",
        'pwd="',
        "key=",
        "ab_",
        "cookie: a=b; ",
    ],
)
def test_no_text_makes_the_patterns_run_away(piece):
    """A pattern that is quadratic would pass the test's deadline."""
    assert redact(f"private key -p {piece * (500_000 // len(piece))}")


def test_secrets_inside_json_values_are_found():
    assert not leaks(json.dumps(redact_value({"a": [f"one\n{SECRETS[0]}"], SECRETS[1]: 1})))


@pytest.mark.parametrize("secret", invent(), ids=lambda secret: secret.name)
def test_an_invented_secret_is_removed_and_the_result_is_stable(secret):
    cleaned = redact(secret.text)

    assert secret.shows_in(secret.text)
    assert not secret.shows_in(cleaned)
    assert redact(cleaned) == cleaned


def test_a_fields_name_can_mark_its_value():
    fields = {"db": {"password": TAIL[:14], "token": "required"}, "Authorization": f"Basic {TAIL}"}

    assert not leaks(json.dumps(redact_value(fields)))
    assert redact_value(fields)["db"]["token"] == "required"


def in_a_report(text):
    return read_report(f"<testsuite><failure message={quoteattr(text)}/></testsuite>".encode()).messages[0]


def in_a_comment(text):
    return read_outline(Source("a.py", f"# TODO: {text}")).tagged[0].text


def in_a_shared_file(text):
    Path("a.md").write_text(f"---\nanchor: {text}\n---\nText")
    return shared_files.read(Path("a.md")).anchor


@pytest.mark.parametrize(
    ("shorten", "length"),
    [
        (in_a_report, 500),
        (in_a_comment, 200),
        (in_a_shared_file, 1_000),
        (lambda text: within_limit(text + " x" * 5_000), 4_000),
        (lambda text: Dialogue("codex").say(None, "agent", None, text).text, 16_000),
    ],
)
def test_keeping_a_texts_start_leaves_no_half_of_a_secret(shorten, length, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = (f"{'x' * (length - kept)} postgres://app:{TAIL}@db/main" for kept in range(70))

    assert not any(leaks(redact(shorten(text))) for text in texts)


@pytest.mark.parametrize(
    ("shorten", "length", "filler"),
    [
        (excerpt, 2_000, "."),
        (lambda text: within_limit("x " * 5_000 + text), 4_000, "."),
        # As a client cuts it. Where the rest is colour codes, the cut falls inside what is stored.
        (lambda text: excerpt(text[-REPORTED_OUTPUT:]), REPORTED_OUTPUT, "\x1b[0m"),
        (lambda text: redacted(text[-REPORTED_OUTPUT:]), REPORTED_OUTPUT, "."),
    ],
)
def test_keeping_a_texts_end_leaves_no_half_of_a_secret(shorten, length, filler):
    ends = (filler * ((length - kept) // len(filler)) for kept in range(32, 64, 4))

    assert not any(leaks(redact(shorten(f"the password: {TAIL} {end}"))) for end in ends)
