//! Has `editors/bootstrap.py` install the server. Both come from the clone that this extension was built in.

use zed_extension_api::{
    Command, LanguageServerId, LanguageServerInstallationStatus as Status, Result,
    set_language_server_installation_status,
};

use crate::machine::{Machine, is_windows, last_lines};
use crate::{PROGRAM, VERSION};

const PYTHONS: [&str; 7] =
    ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const TRUST_VARIABLES: [&str; 2] = ["UV_SYSTEM_CERTS", "UV_NATIVE_TLS"];

pub struct PrivateInstall<'a> {
    machine: &'a Machine<'a>,
    folder: String,
}

impl<'a> PrivateInstall<'a> {
    pub fn on(machine: &'a Machine) -> Result<Self> {
        Ok(Self { machine, folder: format!("{}/zed/server-{VERSION}", machine.home()?) })
    }

    pub fn program(&self) -> String {
        if is_windows() {
            format!("{}/Scripts/{PROGRAM}.exe", self.folder)
        } else {
            format!("{}/bin/{PROGRAM}", self.folder)
        }
    }

    /// The server's path, once it is installed.
    pub fn ensure(&self, id: &LanguageServerId) -> Result<String> {
        if !self.machine.can_run(&self.program()) {
            let clone = clone_folder().ok_or(
                "pmb-lsp is not on your PATH. Install its wheel with `uv tool install` or `pipx install`, \
                 then run `editor: restart language server`.",
            )?;
            set_language_server_installation_status(id, &Status::Downloading);
            self.bootstrap(clone).map_err(|cause| {
                format!(
                    "pmb-lsp could not be installed: {cause}\n\n\
                     Fix that, or install it yourself:\n\n    uv tool install \"{clone}\"\n\n\
                     Then run `editor: restart language server`."
                )
            })?;
            set_language_server_installation_status(id, &Status::None);
        }
        Ok(self.program())
    }

    /// Runs the script with the first program that can start it.
    fn bootstrap(&self, clone: &str) -> Result<()> {
        let script = format!("{clone}/editors/bootstrap.py");
        let mut complaint = String::new();
        for runner in self.runners(clone) {
            let output = runner
                .args([&script, "--prune", clone, &self.folder])
                .output()
                .map_err(|refusal| format!("Zed did not let it run Python: {refusal}"))?;
            let printed = String::from_utf8_lossy(&output.stdout);
            complaint = last_lines(&String::from_utf8_lossy(&output.stderr));
            if !printed.lines().any(|line| line.starts_with("progress: ")) {
                continue;
            }
            return match printed.rsplit_once("\nfailure: ") {
                _ if output.status == Some(0) => Ok(()),
                Some((log, failure)) => Err(format!("{failure}\n{}", last_lines(log))),
                None => Err(format!("it was interrupted.\n{complaint}")),
            };
        }
        Err(format!("it needs Python 3.11 to 3.14, or uv, and found none that runs {script}.\n{complaint}"))
    }

    fn runners(&self, clone: &str) -> impl Iterator<Item = Command> {
        let machine = self.machine;
        let command = |name| machine.which(name).map(|program| machine.command(&program));
        // uv may have to download a Python, and does not trust the system's certificates unless told.
        let trust = TRUST_VARIABLES.into_iter().find_map(|name| machine.variable(name)).unwrap_or("true");
        // It would also obey the files of whatever folder Zed was started in.
        let uv = command("uv")
            .map(|uv| uv.args(["run", "--directory", clone]).envs(TRUST_VARIABLES.map(|name| (name, trust))));
        PYTHONS.into_iter().filter_map(command).map(|python| python.arg("-I")).chain(uv)
    }
}

/// Zed builds a development extension where it lies, on the user's own machine. A released one has no clone.
fn clone_folder() -> Option<&'static str> {
    const BUILT_IN: Option<&str> =
        if option_env!("PMB_PREBUILT").is_some() { None } else { Some(env!("CARGO_MANIFEST_DIR")) };
    BUILT_IN?.rsplitn(3, ['/', '\\']).last()
}
