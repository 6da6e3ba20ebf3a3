"""Invented secrets in the surroundings where they turn up. They are drawn at run time: none is a literal."""

import base64
import json
import random
import string
from typing import NamedTuple

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "url": ALNUM + "-_",
    "base64": ALNUM + "+/",
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + "234567",
    "lower": string.ascii_lowercase + string.digits,
    "digits": string.digits,
    "letters": string.ascii_letters,
    "password": ALNUM + "!%^*",
}
TELLING = 8  # so many characters in a row give a secret away

# In a template, {alphabet:length} is secret, and {alphabet:length public} is drawn but need not be hidden.
BY_PREFIX = {
    "GitHub token": "remote: Invalid credentials ghp_{alnum:36} for this repository",
    "GitHub fine-grained": "use github_pat_{alnum:22}_{alnum:59} to clone",
    "GitHub app": "gh: logged in with ghs_{alnum:36}",
    "GitLab": "the runner was given glpat-{url:20} last week",
    "GitLab runner": "Registering runner... glrt-{url:20}",
    "AWS key id": "The key AKIA{upper:16} is not authorized",
    "AWS session id": "assumed role with ASIA{upper:16}",
    "Google API": "GET /maps/api/js failed for AIza{url:35}",
    "Google OAuth": "got ya29.{url:120} from the metadata",
    "Google client": "the client uses GOCSPX-{url:28}",
    "OpenAI": "Incorrect API key provided: sk-{alnum:48}.",
    "OpenAI project": "OpenAI('sk-proj-{url:120}')",
    "Anthropic": "tried sk-ant-api03-{url:93}AA and got 401",
    "Hugging Face": "login('hf_{letters:34}')",
    "Groq": "Groq rejected gsk_{alnum:52}",
    "xAI": "switch to xai-{alnum:80}",
    "Replicate": "Client('r8_{alnum:37}')",
    "Perplexity": "pplx-{alnum:48} has no credit",
    "Slack bot": "WebClient('xoxb-{digits:12 public}-{digits:13 public}-{alnum:24}')",
    "Slack app": "socket mode needs xapp-1-A{upper:10 public}-{digits:13 public}-{hex:64}",
    "Slack webhook": "POST https://hooks.slack.com/services/T{upper:9 public}/B{upper:9 public}/{alnum:24}",
    "Discord webhook": "notify https://discord.com/api/webhooks/{digits:18 public}/{url:68}",
    "Telegram": "https://api.telegram.org/bot{digits:10 public}:AA{url:33}/sendMessage",
    "Stripe": "No such customer, using sk_live_{alnum:24}",
    "Stripe restricted": "Stripe('rk_test_{alnum:99}')",
    "Stripe webhook": "Ready! Your signing value is whsec_{alnum:32}",
    "SendGrid": "SendGridAPIClient('SG.{url:22}.{url:43}')",
    "Twilio": "Client('SK{hex:32}')",
    "Shopify": "the shop answers to shpat_{hex:32}",
    "DigitalOcean": "doctl auth init -t dop_v1_{hex:64}",
    "Vault": "vault login hvs.{url:90}",
    "Databricks": "workspace refused dapi{hex:32}",
    "Linear": "sync with lin_api_{alnum:40}",
    "Notion": "integration ntn_{alnum:46} lacks access",
    "Sentry": "sentry-cli info: sntrys_{base64:100}",
    "Grafana": "the service account has glsa_{alnum:32}_{hex:8}",
    "Atlassian": "jira said no to ATATT3xFfGF0{url:170}",
    "Supabase": "supabase login sbp_{hex:40}",
    "Tailscale": "node joined with tskey-auth-{alnum:12 public}-{alnum:33}",
    "age": "identity AGE-SECRET-KEY-1{upper:58}",
    "npm": "npm ERR! 403 for npm_{alnum:36}",
    "PyPI": "twine: uploading with pypi-AgEIcHlwaS5vcmc{url:120}",
    "RubyGems": "gem push was refused for rubygems_{hex:48}",
    "Docker Hub": "echo dckr_pat_{url:27} | docker login -u ci --password-stdin",
    "crates": "cargo login cio{alnum:32}",
    "NuGet": "dotnet nuget push app.nupkg -k oy2{lower:43}",
}
BY_SURROUNDINGS = {
    "RSA key": "cat id_rsa\n{begin:RSA}\n{base64:64}\n{base64:64}\n{base64:40}==\n{end:RSA}\n",
    "OpenSSH key": "{begin:OPENSSH}\r\n{base64:70}\r\n{base64:70}\r\n{end:OPENSSH}\r\n",
    "key in JSON": '{{"type": "account", "data": "{begin:}\\n{base64:64}\\n{base64:64}\\n{end:}\\n"}}',
    "key in a diff": "+{begin:EC}\n+{base64:64}\n+{base64:64}\n+{end:EC}\n",
    "key from head": "$ head -3 tls.key\n{begin:}\n{base64:64}\n{base64:64}\n$ ",
    "key from tail": "$ tail -3 tls.key\n{base64:64}\n{base64:64}\n{end:}\n$ ",
    "JWT": "decode failed for {jwt:}.{url:43}",
    "JWT in a URL": "redirect to https://app.example/#id={jwt:}.{url:342}&state=1",
    "Postgres URL": "could not connect to postgresql://app:{alnum:14}@db.example:5432/shop",
    "Redis URL": "Error connecting to redis://:{alnum:20}@cache.example:6379/0",
    "URL with an @": "mongodb+srv://admin:{alnum:8}@{alnum:8}@cluster.example/test",
    "token as user": "git clone https://{hex:40}@git.example/team/shop.git",
    "query string": "GET https://api.example/v1/items?page=2&api_key={hex:32}&sort=asc 200",
    "JDBC URL": "jdbc:mysql://db.example/shop?user=app&password={alnum:12}",
    "signed URL": "https://files.example/a.zip?X-Amz-Expires=300&X-Amz-Signature={hex:64}",
    "SAS URL": "https://store.example/c/b?sv=2022-11-02&sp=r&sig={alnum:43}%3D",
    "connection string": "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey={base64:86}==;",
    "ODBC string": "Server=db;Database=shop;Uid=sa;Pwd={password:14};",
    "bearer header": "curl -H 'Authorization: Bearer {url:40}' https://api.example",
    "basic header": "> Authorization: Basic {base64:30}==\n> Accept: */*",
    "header in a dict": "headers = {{'Authorization': 'Token {hex:40}'}}",
    "key header": 'curl -H "X-Api-Key: {alnum:32}" https://api.example',
    "cookie": "< Set-Cookie: sessionid={lower:32}; HttpOnly; Path=/",
    "export": "export AWS_SECRET_ACCESS_KEY={base64:40}",
    "env file": "DEBUG=1\nDB_PASS={password:12}\nPORT=8000",
    "env before a command": "PGPASSWORD={alnum:12} psql -h db -U app",
    "PowerShell": '$env:DEPLOY_TOKEN = "{alnum:30}"',
    "Python": 'SECRET_KEY = "django-insecure-{password:50}"',
    "typed constant": 'const apiKey: string = "{hex:32}";',
    "Go": 'clientSecret := "{url:32}"',
    "subscript": 'os.environ["SERVICE_TOKEN"] = "{alnum:28}"',
    "JSON": '{{"user": "app", "password": "{password:16}"}}',
    "escaped JSON": 'body="{{\\"refresh_token\\":\\"{url:48}\\"}}"',
    "Docker config": '{{"auths": {{"registry.example": {{"auth": "{base64:44}"}}}}}}',
    "YAML": "database:\n  user: app\n  password: {alnum:14}\n",
    "Kubernetes env": "env:\n  - name: DB_PASSWORD\n    value: {alnum:16}\n",
    "kubeconfig": "  user:\n    client-key-data: {base64:200}\n",
    "XML": "<server><username>ci</username><password>{alnum:16}</password></server>",
    "npmrc": "//registry.example/:_authToken={hex:8}-{hex:4 public}-{hex:4 public}-{hex:4 public}-{hex:12}",
    "netrc": "machine git.example login ci password {alnum:20}",
    "SQL": "CREATE USER app WITH PASSWORD '{password:14}';",
    "prose": "the staging password is {alnum:12}7, do not share it",
    "curl -u": "curl -u deploy:{alnum:16} https://ci.example/job/build",
    "long flag": "helm repo add shop https://charts.example --username ci --password {alnum:16}",
    "flag with =": "kubectl get pods --token={url:44}",
    "mysql -p": "mysql -h db -u root -p{alnum:12} shop",
    "docker login -p": "docker login -u ci -p {alnum:18} registry.example",
    "sshpass": "sshpass -p '{password:12}' ssh deploy@host.example",
    "redis-cli -a": "redis-cli -h cache -a {alnum:20} ping",
    "config command": "aws configure set aws_secret_access_key {base64:40}",
}
BY_NAME = {
    "unlisted key variable": "AZURE_OPENAI_KEY={hex:32}",
    "key in a header": "curl -H 'Ocp-Apim-Subscription-Key: {hex:32}' https://x.test",
    "bare key in a query": "HTTPError: 403 for url: https://api.weather.test/v1?key={alnum:24}&q=x",
    "abbreviated name": "DB_PW={alnum:14}",
    "name with a stage": "API_KEY_PROD={alnum:24}",
    "password with a stage": "DB_PASSWORD_STAGING={password:14}",
    "name with a region": "SMTP_PASSWORD_EU={alnum:16}",
    "plural name": "API_KEYS={alnum:24},{alnum:24}",
    "list of keys": 'api_keys = ["{alnum:24}", "{hex:32}"]',
    "camel case": "const mapsKey = '{url:32}';",
    "name and value in prose": "log in as admin with password {alnum:14} on staging",
    "words between": "The API key for the staging cluster is {hex:32}.",
    "changed in prose": "I reset the password to {alnum:16} this morning",
    "name last": "use {alnum:20} as the password for now",
    "German": "Das Passwort ist {alnum:16}",
    "Chinese": "数据库密码是{alnum:16}，不要外传",
    "sqlcmd -P": "sqlcmd -S db -U sa -P '{password:14}'",
    "-w after a user": "ldapsearch -x -D cn=admin -w {alnum:16} -b dc=example",
    "pair of user and password": "requests.get(url, auth=('admin', '{alnum:14}'))",
    "login call": 'smtp.login("ci@x.test", "{lower:16}")',
    "Go address": "dial root:{password:14}@tcp(db:3306)/app",
    "address with no scheme": "connect to deploy:{alnum:18}@db.example",
    "Dockerfile": "Step 4/9 : ENV API_TOKEN {alnum:24}",
    "Resend": "re_{alnum:8}_{alnum:24}",
    "LangSmith": "lsv2_pt_{hex:32}_{hex:10}",
    "unlisted prefix": "search fails with tvly-dev-{alnum:32}",
    "cookie in a dict": "{{'Cookie': 'theme=dark; sessionid={lower:32}'}}",
    "colour codes": "\x1b[33mpassword\x1b[39m: \x1b[32m'{alnum:14}'\x1b[39m",
    "escaped colour codes": "\\u001b[33mtoken\\u001b[39m: \\u001b[32m{alnum:24}\\u001b[39m",
    "bold name": "**Password:** {alnum:14}",
    "table row": "| API key | `{alnum:24}` |",
    "two arguments": "monkeypatch.setenv('API_TOKEN', '{alnum:24}')",
    "default argument": "os.getenv('SECRET_KEY', '{password:24}')",
    "named default": 'env("STRIPE_SECRET", default="{alnum:24}")',
    "fallback": "const secret = process.env.JWT_SECRET || '{alnum:24}';",
    "shell default": "DB_PASSWORD=${{DB_PASSWORD:-{alnum:14}}}",
    "setter": 'config.setPassword("{alnum:14}");',
    ".NET setting": '<add key="MapsApiKey" value="{hex:32}" />',
    "YAML block": "token: >-\n  {alnum:32}\n",
    "personal access token": "GITHUB_PAT={alnum:24}",
    "token before a fixed password": "git push https://{alnum:24}:x-oauth-basic@git.test/o/r.git",
    "piped in": 'echo "{alnum:24}" | docker login -u ci --password-stdin registry.test',
    "on the next line": 'variable "db_password" {{\n  default = "{alnum:24}"\n}}',
    "in a comparison": "AssertionError: assert settings.api_key == '{alnum:24}'",
    "after other words": "Admin creds for Grafana are admin / {alnum:24}",
}


class Invented(NamedTuple):
    name: str
    text: str
    parts: list[str]

    def shows_in(self, text):
        return any(
            part[start : start + TELLING] in text
            for part in self.parts
            for start in range(len(part) - TELLING + 1)
        )


def invent(seed=0, templates=BY_PREFIX | BY_SURROUNDINGS | BY_NAME):
    chance = random.Random(seed)
    return [_fill(name, template, chance) for name, template in templates.items()]


def _fill(name, template, chance):
    text, parts = "", []
    for literal, field, detail, _ in string.Formatter().parse(template):
        text += literal
        if field in ("begin", "end"):
            text += "-----" + " ".join([field.upper(), *detail.split(), "PRIVATE", "KEY"]) + "-----"
        elif field == "jwt":
            text += ".".join(map(_segment, ({"alg": "HS256"}, {"sub": chance.getrandbits(64)})))
        elif field:
            length, _, public = detail.partition(" ")
            drawn = "".join(chance.choices(ALPHABETS[field], k=int(length)))
            text += drawn
            parts += [] if public else [drawn]
    return Invented(name, text, parts)


def _segment(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
