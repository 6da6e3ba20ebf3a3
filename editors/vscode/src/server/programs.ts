/** Finding and running other programs. */

import { spawn } from "node:child_process";
import { access, constants, stat } from "node:fs/promises";
import * as path from "node:path";
import { createInterface } from "node:readline";

export const IS_WINDOWS = process.platform === "win32";

export interface Surroundings {
  cwd: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

export async function isExecutable(file: string): Promise<boolean> {
  return access(file, constants.X_OK).then(
    async () => (await stat(file)).isFile(),
    () => false,
  );
}

export function executableName(name: string): string {
  return IS_WINDOWS ? `${name}.exe` : name;
}

/** A relative entry of PATH is passed over: it could lead into the open repository. */
export async function onPath(name: string, searched = process.env.PATH ?? ""): Promise<string | undefined> {
  for (const folder of searched.split(path.delimiter).filter((each) => path.isAbsolute(each))) {
    const file = path.join(folder, executableName(name));
    if (await isExecutable(file)) return file;
  }
  return undefined;
}

/** Whether the program succeeded. */
export function run(
  program: string,
  args: string[],
  surroundings: Surroundings,
  onLine: (line: string) => void,
): Promise<boolean> {
  return new Promise((resolve) => {
    const child = spawn(program, args, { ...surroundings, stdio: "pipe", windowsHide: true });
    child.stdin.end(); // so that a prompt for a password fails instead of waiting
    for (const stream of [child.stdout, child.stderr]) createInterface(stream).on("line", onLine);
    child.on("error", (error) => {
      onLine(error.message);
      resolve(false);
    });
    child.on("close", (code) => resolve(code === 0));
  });
}
