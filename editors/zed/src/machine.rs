//! The user's machine, seen from the sandbox: its variables, its programs and pmb-lsp's folder.

use zed_extension_api::{Command, EnvVars, Os, Result, Worktree, current_platform};

pub struct Machine<'a> {
    worktree: Option<&'a Worktree>,
    variables: EnvVars,
}

pub fn is_windows() -> bool {
    current_platform().0 == Os::Windows
}

impl<'a> Machine<'a> {
    pub fn of(worktree: &'a Worktree) -> Self {
        Self { worktree: Some(worktree), variables: worktree.shell_env() }
    }

    /// With Zed's own variables, which it passes on to whatever it runs.
    pub fn without_worktree() -> Result<Self> {
        let listing =
            if is_windows() { Command::new("cmd").args(["/c", "set"]) } else { Command::new("env") };
        let variables = run(listing)?
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        Ok(Self { worktree: None, variables })
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.variables.iter().find(|(each, value)| each == name && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    pub fn command(&self, program: &str) -> Command {
        let command = Command::new(program);
        if self.worktree.is_some() { command.envs(self.variables.clone()) } else { command }
    }

    pub fn which(&self, name: &str) -> Option<String> {
        if let Some(worktree) = self.worktree {
            return worktree.which(name);
        }
        let search = if is_windows() {
            Command::new("where").arg(format!("$PATH:{name}"))
        } else {
            Command::new("sh").args(["-c", r#"command -v "$0""#, name])
        };
        run(search).ok()?.lines().next().map(String::from)
    }

    pub fn can_run(&self, program: &str) -> bool {
        run(self.command(program).arg("--version")).is_ok()
    }

    /// Where the server keeps its data; `pmb_lsp/workspace/home.py` finds the same folder.
    pub fn home(&self) -> Result<String> {
        let under = |name, rest| self.variable(name).map(|folder| format!("{folder}/{rest}"));
        let chosen = self.variable("PMB_LSP_HOME").and_then(|home| match home.strip_prefix("~/") {
            Some(rest) => under("HOME", rest),
            None => Some(home.into()),
        });
        let usual = match current_platform().0 {
            Os::Linux => under("XDG_DATA_HOME", "pmb-lsp").or(under("HOME", ".local/share/pmb-lsp")),
            Os::Mac => {
                under("XDG_DATA_HOME", "pmb-lsp").or(under("HOME", "Library/Application Support/pmb-lsp"))
            }
            Os::Windows => under("LOCALAPPDATA", "pmb-lsp"),
        };
        chosen
            .or(usual)
            .ok_or_else(|| "Your home folder is unknown. Set PMB_LSP_HOME, and restart Zed.".into())
    }

    pub fn launcher(&self) -> Result<String> {
        Ok(format!("{}/bin/pmb-lsp{}", self.home()?, if is_windows() { ".cmd" } else { "" }))
    }
}

/// What a command printed, or why it failed.
fn run(mut command: Command) -> Result<String> {
    let output = command.output()?;
    if output.status == Some(0) {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    Err(format!("{} failed:\n{}", command.command, last_lines(&String::from_utf8_lossy(&output.stderr))))
}

pub fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(8)..].join("\n")
}
