/** The commands that make a private environment, with uv or else with Python's own venv and pip. */

import * as path from "node:path";

import { Problem } from "./problem";
import { executableName, IS_WINDOWS, onPath, run, type Surroundings } from "./programs";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const IS_SUPPORTED = "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))";
const GET_PYTHON = "Install Python 3.11 to 3.14, or uv, and try again.";
const CHECK_NETWORK = "Check your connection, proxy and package index, and try again.";

// uv reads none of pip's settings, which is where most people have named their index.
const UV_VARIABLES: Partial<Record<string, [string, ...string[]]>> = {
  "index-url": ["UV_DEFAULT_INDEX", "UV_INDEX_URL"],
  "extra-index-url": ["UV_EXTRA_INDEX_URL", "UV_INDEX"],
  cert: ["SSL_CERT_FILE"],
  "client-cert": ["SSL_CLIENT_CERT"],
  proxy: ["HTTPS_PROXY", "https_proxy"],
};

export interface Step {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  /** What to do if it fails. */
  advice: string;
}

export function programIn(environment: string, name: string): string {
  return path.join(environment, IS_WINDOWS ? "Scripts" : "bin", executableName(name));
}

export async function installSteps(
  environment: string,
  wheel: string,
  around: Surroundings,
): Promise<Step[]> {
  const [uv, python] = await Promise.all([onPath("uv"), findPython(around)]);
  const privatePython = programIn(environment, "python");
  if (uv) {
    const pip = python ? await run(python, ["-m", "pip", "config", "list"], around) : undefined;
    const env = uvEnvironment(around.env, pip?.ok ? pip.output : "");
    const create = ["venv", "--no-project", "--python", python ?? ">=3.11,<3.15", environment];
    const install = ["pip", "install", "--compile-bytecode", "--python", privatePython, wheel];
    return [
      { program: uv, args: create, env, advice: "Install Python 3.11 to 3.14, and try again." },
      { program: uv, args: install, env, advice: CHECK_NETWORK },
    ];
  }
  if (!python)
    throw new Problem(`PMB needs Python to run its server, and found none that will do. ${GET_PYTHON}`);
  const { env } = around;
  const install = ["-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-user", wheel];
  return [
    {
      program: python,
      args: ["-m", "venv", environment],
      env,
      advice: "Install Python's venv module (python3-venv on Debian and Ubuntu) or uv, and try again.",
    },
    { program: privatePython, args: install, env, advice: CHECK_NETWORK },
  ];
}

/** Carries what `pip config list` printed over to uv, where uv's own variables say nothing. */
export function uvEnvironment(env: NodeJS.ProcessEnv, pipSettings: string): NodeJS.ProcessEnv {
  // The system's certificates, under the setting's old name and its new one.
  const carried: NodeJS.ProcessEnv = { UV_NATIVE_TLS: "true", UV_SYSTEM_CERTS: "true" };
  for (const section of ["global", "install", ":env:"]) {
    for (const [, name = "", value = ""] of pipSettings.matchAll(
      RegExp(`^${section}\\.(.+?)='(.+)'$`, "gm"),
    )) {
      const variables = UV_VARIABLES[name];
      if (variables?.every((each) => !env[each])) {
        // The value is as Python would write it, and a list has an item on each line.
        carried[variables[0]] = value.replace(/\\([\\n])/g, (_, what) => (what === "n" ? " " : "\\")).trim();
      }
    }
  }
  return { ...carried, ...env };
}

/** The line of an installer's output that says what went wrong. */
export function causeIn(output: string): string {
  const lines = output.split("\n").flatMap((line) => line.trim() || []);
  const cause = lines.findLast((line) => /^(error\b|caused by|cause:|×|╰─▶)/i.test(line)) ?? lines[0];
  return (cause ?? "it printed nothing")
    .replace(/^(error:?|caused by:|cause:|×|╰─▶)\s*|\.$/gi, "")
    .replace(/^Because (.+?) and .*/, "$1"); // uv goes on to a proof
}

async function findPython(around: Surroundings): Promise<string | undefined> {
  for (const name of PYTHONS) {
    const python = await onPath(name);
    if (python && (await run(python, ["-I", "-c", IS_SUPPORTED], around)).ok) return python;
  }
  return undefined;
}
