//! Installs the server into an environment of its own, from the clone that this extension was built in.

use zed_extension_api::{
    Command, EnvVars, LanguageServerId, LanguageServerInstallationStatus as Status, Result,
    set_language_server_installation_status,
};

use crate::machine::{Machine, is_windows, run};
use crate::{PROGRAM, VERSION};

const PYTHONS: [&str; 7] =
    ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const IS_SUPPORTED: &str = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))";
/// uv reads none of pip's settings, which is where most people have named their index.
const PIP_TO_UV: [(&str, &[&str]); 5] = [
    ("index-url", &["UV_DEFAULT_INDEX", "UV_INDEX_URL"]),
    ("extra-index-url", &["UV_EXTRA_INDEX_URL", "UV_INDEX"]),
    ("cert", &["SSL_CERT_FILE"]),
    ("client-cert", &["SSL_CLIENT_CERT"]),
    ("proxy", &["HTTPS_PROXY", "https_proxy"]),
];

pub struct PrivateInstall<'a> {
    machine: &'a Machine<'a>,
    folder: String,
}

impl<'a> PrivateInstall<'a> {
    pub fn on(machine: &'a Machine) -> Result<Self> {
        Ok(Self { machine, folder: format!("{}/zed/server-{VERSION}", machine.home()?) })
    }

    pub fn program(&self) -> String {
        self.executable(PROGRAM)
    }

    /// The server's path, once it is installed.
    pub fn ensure(&self, id: &LanguageServerId) -> Result<String> {
        if !self.machine.can_run(&self.program()) {
            let clone = clone_folder().ok_or(
                "pmb-lsp is not on your PATH. Install its wheel with `uv tool install` or `pipx install`, \
                 then run `editor: restart language server`.",
            )?;
            set_language_server_installation_status(id, &Status::Downloading);
            self.install(clone).map_err(|cause| {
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

    fn install(&self, clone: &str) -> Result<()> {
        let (machine, private_python) = (self.machine, self.executable("python"));
        let steps = match (machine.which("uv"), self.python()) {
            (Some(uv), python) => {
                let uv = machine.command(&uv).envs(self.variables_for_uv(python.as_deref().ok()));
                let wanted = python.as_deref().unwrap_or(">=3.11,<3.15");
                [
                    uv.clone().args([
                        "venv",
                        "--no-project",
                        "--allow-existing",
                        "--python",
                        wanted,
                        &self.folder,
                    ]),
                    uv.args(["pip", "install", "--compile-bytecode", "--python", &private_python]).arg(clone),
                ]
            }
            (None, python) => [
                machine.command(&python?).args(["-I", "-m", "venv", "--clear", &self.folder]),
                pip(machine, &private_python).args(["install", "--no-input", "--no-user", clone]),
            ],
        };
        steps.into_iter().try_for_each(|step| run(step).map(drop))
    }

    fn python(&self) -> Result<String> {
        let mut cause = "there is no Python on your PATH".to_string();
        for python in PYTHONS.into_iter().filter_map(|name| self.machine.which(name)) {
            match self.machine.command(&python).args(["-I", "-c", IS_SUPPORTED]).output() {
                Ok(output) if output.status == Some(0) => return Ok(python),
                Ok(_) => cause = format!("{python} has another version or does not run"),
                Err(refusal) => return Err(format!("Zed did not let it run Python: {refusal}")),
            }
        }
        Err(format!("it needs Python 3.11 to 3.14, or uv, and {cause}."))
    }

    fn variables_for_uv(&self, python: Option<&str>) -> EnvVars {
        let listing = python.and_then(|python| run(pip(self.machine, python).args(["config", "list"])).ok());
        let listing = listing.unwrap_or_default();
        let carried = PIP_TO_UV.into_iter().filter_map(|(setting, names)| {
            let is_unset = names.iter().all(|name| self.machine.variable(name).is_none());
            Some((names[0].to_string(), pip_setting(&listing, setting).filter(|_| is_unset)?))
        });
        // Trust the system's certificates, as pip does.
        let native = self.machine.variable("UV_NATIVE_TLS").unwrap_or("true");
        carried.chain([("UV_NATIVE_TLS".into(), native.into())]).collect()
    }

    fn executable(&self, name: &str) -> String {
        if is_windows() {
            format!("{}/Scripts/{name}.exe", self.folder)
        } else {
            format!("{}/bin/{name}", self.folder)
        }
    }
}

/// -P keeps the modules of whatever folder Zed was started in from being run.
fn pip(machine: &Machine, python: &str) -> Command {
    machine.command(python).args(["-P", "-m", "pip", "--disable-pip-version-check"])
}

/// From the lines of `pip config list`, such as `global.index-url='...'`, whose values are Python strings.
fn pip_setting(listing: &str, name: &str) -> Option<String> {
    let quoted = [":env:", "install", "global"].into_iter().find_map(|section| {
        let start = format!("{section}.{name}='");
        listing.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix('\''))
    })?;
    let pieces: Vec<String> = quoted.split(r"\\").map(|piece| piece.replace(r"\n", " ")).collect();
    Some(pieces.join(r"\").trim().into())
}

/// Zed builds a development extension where it lies, on the user's own machine. A released one has no clone.
fn clone_folder() -> Option<&'static str> {
    const BUILT_IN: Option<&str> =
        if option_env!("PMB_PREBUILT").is_some() { None } else { Some(env!("CARGO_MANIFEST_DIR")) };
    BUILT_IN?.rsplitn(3, ['/', '\\']).last()
}
