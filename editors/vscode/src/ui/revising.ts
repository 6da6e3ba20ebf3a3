/** Saving an edit without overwriting a change that the user has not seen. */

import { ResponseError } from "vscode-languageclient/node";

import type { Memory, Target } from "../protocol";
import type { Server } from "../server/server";
import { messageOf } from "../text";

export type Reviser = (change: object) => Promise<void>;

/** A refusal shows the other change, so the next save may replace that one, and no later one. */
export function reviser(server: Server, { revision, ...target }: Target): Reviser {
  return async (change) => {
    try {
      ({ revision } = await server.execute<Memory>("pmb.edit", { ...target, ...change, revision }));
    } catch (error) {
      const newer = error instanceof ResponseError && (error.data as Partial<Target> | undefined)?.revision;
      if (!newer) throw error;
      revision = newer;
      throw new Error(`${messageOf(error)} Save again to replace that.`, { cause: error });
    }
  };
}
