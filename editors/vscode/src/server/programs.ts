/** Finding and running other programs. */

import { spawn } from "node:child_process";
import { access, constants, stat } from "node:fs/promises";
import * as path from "node:path";
import { createInterface } from "node:readline";

import { Excerpt } from "../runs/excerpt";

export const IS_WINDOWS = process.platform === "win32";

export interface Surroundings {
  cwd: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

export interface Finished {
  ok: boolean;
  output: string;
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

export function run(
  program: string,
  args: string[],
  surroundings: Surroundings,
  onLine?: (line: string) => void,
): Promise<Finished> {
  return new Promise((resolve) => {
    const output = new Excerpt();
    const child = spawn(program, args, { ...surroundings, stdio: "pipe", windowsHide: true });
    child.stdin.end(); // so that a prompt for a password fails instead of waiting
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on("line", (line) => {
        output.add(`${line}\n`);
        onLine?.(line);
      });
    }
    child.on("error", (error) => resolve({ ok: false, output: error.message }));
    child.on("close", (code) => resolve({ ok: code === 0, output: output.text() }));
  });
}
