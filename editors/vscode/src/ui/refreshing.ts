import { setTimeout as delay } from "node:timers/promises";

import type * as vscode from "vscode";

import type { Server } from "../server/server";

const PAUSE_MS = 500;

/** Runs `refresh` when the memory changes: at once, then at most twice a second, and never two at a time. */
export function onChange(server: Server, refresh: () => Promise<void> | void): vscode.Disposable {
  let isBusy = false;
  let isOwed = false;
  return server.onDidChange(async () => {
    isOwed = true;
    if (isBusy) return;
    isBusy = true;
    while (isOwed) {
      isOwed = false;
      try {
        await refresh();
      } catch (error) {
        server.log.warn(String(error)); // nobody asked, so nobody is interrupted
      }
      await delay(PAUSE_MS);
    }
    isBusy = false;
  });
}
