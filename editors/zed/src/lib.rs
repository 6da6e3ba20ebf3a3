//! Starts pmb-lsp's language server, and its MCP server for Zed's agent. All else is up to the server.

mod install;
mod machine;

use zed_extension_api::serde_json::{Value, json};
use zed_extension_api::settings::LspSettings;
use zed_extension_api::{self as zed, Command, ContextServerId, LanguageServerId, Project, Result, Worktree};

use install::PrivateInstall;
use machine::Machine;

const PROGRAM: &str = "pmb-lsp";
const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Pmb;

impl zed::Extension for Pmb {
    fn new() -> Self {
        Self
    }

    /// Zed does not ask if the user has set `lsp.pmb-lsp.binary.path`.
    fn language_server_command(&mut self, id: &LanguageServerId, worktree: &Worktree) -> Result<Command> {
        let machine = Machine::of(worktree);
        let program = match machine.which(PROGRAM) {
            Some(program) => program,
            None => PrivateInstall::on(&machine)?.ensure(id)?,
        };
        Ok(machine.command(&program).arg("serve"))
    }

    fn language_server_initialization_options(
        &mut self,
        _: &LanguageServerId,
        worktree: &Worktree,
    ) -> Result<Option<Value>> {
        Ok(Some(json!({"providesMcp": "zed", "zed": {"version": VERSION, "worktree": worktree.id()}})))
    }

    fn language_server_workspace_configuration(
        &mut self,
        id: &LanguageServerId,
        worktree: &Worktree,
    ) -> Result<Option<Value>> {
        let settings = LspSettings::for_worktree(id.as_ref(), worktree)?.settings;
        Ok(Some(json!({"pmb": settings.unwrap_or_else(|| json!({}))})))
    }

    /// Installs nothing, since Zed could show no progress here.
    fn context_server_command(&mut self, _: &ContextServerId, project: &Project) -> Result<Command> {
        let machine = Machine::without_worktree().map_err(|cause| {
            format!("Zed does not let the extension look for {PROGRAM} ({cause}). Run: {PROGRAM} connect zed")
        })?;
        // The launcher leads to whichever server ran last, so also to one that the settings name.
        let places = [
            machine.which(PROGRAM),
            Some(PrivateInstall::on(&machine)?.program()),
            Some(machine.launcher()?),
        ];
        let program = places.into_iter().flatten().find(|program| machine.can_run(program)).ok_or(
            "pmb-lsp is not installed yet. Open a source file, which installs it, then turn this server off and on.",
        )?;
        let worktrees: Vec<String> = project.worktree_ids().iter().map(u64::to_string).collect();
        Ok(Command::new(program).arg("mcp").arg(format!("--zed-worktrees={}", worktrees.join(","))))
    }
}

zed::register_extension!(Pmb);
