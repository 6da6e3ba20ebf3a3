"""The five agents: how each is started without a network, and how its model calls a tool."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.agents.stage import SUBTASK, URL
from tests.support.machine import MODEL_CACHE, PMB_LSP, REPOSITORY

PACKAGES = REPOSITORY / ".cache" / "tools" / "agents" / "node_modules"
_PLATFORM = f"{sys.platform}-{'x64' if os.uname().machine == 'x86_64' else 'arm64'}"
_NO_NETWORK = ["unshare", "--map-root-user", "--net"]


@cache
def can_cut_the_network():
    return bool(shutil.which("unshare")) and subprocess.run([*_NO_NETWORK, "true"]).returncode == 0


class Cli:
    name: str  # as `connect` takes it
    author: str
    announces_subagents = True
    is_sent_back = True
    has_transcripts = True  # that `import` reads

    def __init__(self, project):
        self.project = project
        self.home = Path(project.machine.env["HOME"])
        self.home.mkdir(exist_ok=True)
        folders = [Path(PMB_LSP).parent, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.path = os.pathsep.join(map(str, folders))

    def converse(self, prompt, calls, subagent_calls=()):
        """The body of each request to the model, as text. A subagent's are left in `subagent_requests`."""
        machine = self.project.machine
        env = {
            "HOME": str(self.home),
            "PATH": self.path,
            "PWD": str(self.project.root),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PMB_LSP_HOME": str(machine.home),
            "PMB_LSP_HOOK_SECONDS": "9",  # the machine may be busy; the agents allow a hook ten
            **MODEL_CACHE,
            **self.env(),
        }
        plan = {
            "command": self.command(prompt),
            "cwd": str(self.project.root),
            "env": env,
            "files": {str(self.home / path): text for path, text in self.files().items()},
            "input": self.input(prompt),
            "prompt": prompt,
            "calls": calls,
            "subagent_calls": subagent_calls,
            "isolated": can_cut_the_network(),
        }
        stage = [*(_NO_NETWORK if plan["isolated"] else []), sys.executable, "-m", "tests.agents.stage"]
        told = json.loads(subprocess.check_output(stage, input=json.dumps(plan), text=True, cwd=REPOSITORY))
        assert (told["exit_code"], len(told["requests"])) == (0, len(calls) + 1), told["output"]
        self.subagent_requests = [json.dumps(each, ensure_ascii=False) for each in told["subagent_requests"]]
        return [json.dumps(request, ensure_ascii=False) for request in told["requests"]]

    def files(self):
        return {}

    def input(self, prompt):
        return ""


def _call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


class ClaudeCode(Cli):
    name, author = "claude-code", "agent:claude-code"

    def command(self, prompt):
        program = PACKAGES / "@anthropic-ai" / f"claude-code-{_PLATFORM}" / "claude"
        tools = "Bash,Read,Edit,Agent,EnterWorktree,ExitWorktree,mcp__pmb"
        return [str(program), "-p", prompt, "--allowedTools", tools]

    def env(self):
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "sk-ant-made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def shell(self, command):
        return _call("Bash", command=command)

    def read(self, path):
        return _call("Read", file_path=path)

    def edit(self, path, old, new):
        return [self.read(path), _call("Edit", file_path=path, old_string=old, new_string=new)]

    def subagent(self, **options):
        return _call("Agent", description="Subtask", prompt=SUBTASK, run_in_background=False, **options)

    def enter_worktree(self, name):
        return _call("EnterWorktree", name=name)

    def exit_worktree(self):
        return _call("ExitWorktree", action="keep")

    def memory(self, tool, **arguments):
        return _call(f"mcp__pmb__{tool}", **arguments)


class ClaudeCodeSession(ClaudeCode):
    """It stays after a stop, as in a terminal."""

    def command(self, prompt):
        streaming = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        return [
            super().command(prompt)[0],
            "-p",
            *streaming,
            "--allowedTools",
            "Bash,Read,Edit,Agent,CronCreate",
        ]

    def input(self, prompt):
        return json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}) + "\n"

    def schedule(self, prompt):
        return _call("CronCreate", cron="* * * * *", prompt=prompt, recurring=False)

    def background_subagent(self):
        return _call("Agent", description="Subtask", prompt=SUBTASK, run_in_background=True)


class Codex(Cli):
    name, author = "codex", "agent:codex"

    def command(self, prompt):
        # A person would trust the hooks in /hooks, which a headless run cannot.
        options = ["-s", "danger-full-access", "--dangerously-bypass-hook-trust"]
        return ["node", str(PACKAGES / "@openai/codex/bin/codex.js"), "exec", *options, prompt]

    def env(self):
        return {"MOCK_KEY": "made-up"}

    def files(self):
        return {
            ".codex/config.toml": f"""
                model = "gpt-5.5"
                model_provider = "mock"
                check_for_update_on_startup = false
                mcp_optional_startup_grace_ms = 60000
                analytics = {{ enabled = false }}
                feedback = {{ enabled = false }}
                features = {{ plugins = false, apps = false, daemon_auto_start = false }}
                projects.{json.dumps(str(self.project.root))}.trust_level = "trusted"
                [model_providers.mock]
                name = "mock"
                base_url = "{URL}/v1"
                env_key = "MOCK_KEY"
                wire_api = "responses"
            """
        }

    def shell(self, command):
        return _call("exec_command", cmd=command, yield_time_ms=30_000)

    def read(self, path):
        return self.shell(f"cat {shlex.quote(path)}")

    def subagent(self):
        return _call("spawn_agent", message=SUBTASK) | {"namespace": "multi_agent_v1"}

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [{"name": "apply_patch", "input": patch}]

    def memory(self, tool, **arguments):
        return _call(tool, **arguments) | {"namespace": "mcp__pmb"}


class Gemini(Cli):
    name, author = "gemini", "agent:gemini-cli"
    announces_subagents = False

    def command(self, prompt):
        program = PACKAGES / "@google/gemini-cli/bundle/gemini.js"
        return ["node", str(program), "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", prompt]

    def env(self):
        return {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def files(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        return {".gemini/settings.json": json.dumps(settings)}

    def shell(self, command):
        return _call("run_shell_command", command=command)

    def read(self, path):
        return _call("read_file", file_path=path)

    def subagent(self):
        return _call("invoke_agent", agent_name="generalist", prompt=SUBTASK)

    def edit(self, path, old, new):
        return [_call("replace", file_path=path, old_string=old, new_string=new, instruction="Fix it")]

    def memory(self, tool, **arguments):
        return _call(f"mcp_pmb_{tool}", **arguments)


class Opencode(Cli):
    name, author = "opencode", "agent:opencode"
    is_sent_back = False

    def command(self, prompt):
        return [str(PACKAGES / f"opencode-{_PLATFORM}" / "bin" / "opencode"), "run", prompt]

    def env(self):
        downloads = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{each}": "1" for each in downloads} | {"npm_config_offline": "true"}

    def files(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "made-up"},
            "models": {"m": {"limit": {"context": 100_000, "output": 4_000}}},
        }
        settings = {
            "autoupdate": False,
            "share": "disabled",
            "model": "mock/m",
            "provider": {"mock": provider},
        }
        return {".config/opencode/opencode.json": json.dumps(settings)}

    def shell(self, command):
        return _call("bash", command=command, description="Run it")

    def read(self, path):
        return _call("read", filePath=path)

    def subagent(self):
        return _call("task", description="Subtask", prompt=SUBTASK, subagent_type="general")

    def edit(self, path, old, new):
        return [self.read(path), _call("edit", filePath=path, oldString=old, newString=new)]

    def memory(self, tool, **arguments):
        return _call(f"pmb_{tool}", **arguments)


class Copilot(Cli):
    name, author = "copilot", "agent:copilot-cli"
    has_transcripts = False

    def command(self, prompt):
        return [str(PACKAGES / "@github" / f"copilot-{_PLATFORM}" / "copilot"), "--allow-all", "-p", prompt]

    def env(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_ALLOW_ALL": "true",
            # A person would trust the folder, which a headless run cannot.
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
            # It unpacks itself at its first start, which takes seconds.
            "COPILOT_CACHE_HOME": str(PACKAGES.parent / "copilot-cache"),
        }

    def shell(self, command, **options):
        return _call("bash", command=command, description="Run it", **options)

    def read_shell(self, shell):
        return _call("read_bash", shellId=shell, delay=60)

    def read(self, path):
        return _call("view", path=path)

    def subagent(self, subagent_type="general-purpose"):
        return _call("task", description="Subtask", name="subtask", prompt=SUBTASK, agent_type=subagent_type)

    def edit(self, path, old, new):
        return [_call("edit", path=path, old_str=old, new_str=new)]

    def create(self, path, text):
        return _call("create", path=path, file_text=text)

    def memory(self, tool, **arguments):
        return _call(f"pmb-{tool}", **arguments)


class CopilotWithPatches(Copilot):
    """It gives OpenAI's later models another tool for edits."""

    edit = Codex.edit

    def env(self):
        return super().env() | {"COPILOT_MODEL": "gpt-5.3-codex", "COPILOT_PROVIDER_WIRE_API": "responses"}


CLIS = (ClaudeCode, Codex, Gemini, Opencode, Copilot)
