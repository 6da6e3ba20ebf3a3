/** Several rows at once. The server makes their menu of the actions that each row came with. */

import type { InFolder, Memory, SelectionMenu } from "../protocol";
import type { Server } from "../server/server";

export async function menuOf(server: Server, rows: InFolder<Memory>[]): Promise<InFolder<SelectionMenu>> {
  // Every folder has the user-wide memories.
  const uris = new Set(rows.filter(({ scope }) => scope === "project").map(({ uri }) => uri));
  if (uris.size > 1) throw new Error("These are of several folders. Select those of one folder at a time.");
  const [uri = rows[0]?.uri] = uris;
  const argument = { rows: rows.map(({ actions }) => ({ actions })), uri };
  return { ...(await server.execute<SelectionMenu>("pmb.selection", argument)), uri };
}
