/** A memory in words. */

import type { Memory, Revision } from "../protocol";

export function kindOf(memory: Pick<Memory, "kind">): string {
  return memory.kind.replaceAll("_", " ");
}

function nameOf(author: string): string {
  return author.startsWith("person") ? "a person" : author.replace(/^agent:/, "");
}

export function creditOf({ author, corrected_by }: Memory): string {
  return nameOf(author) + (corrected_by ? `, corrected by ${nameOf(corrected_by)}` : "");
}

export function placeOf(memory: Memory): string {
  return memory.scope === "user" ? "all projects" : (memory.anchor ?? "whole project");
}

export function describeRevision({ action, reason, revised_at, revised_by, content }: Revision): string {
  const heading = [timeOf(revised_at), `${action} by ${nameOf(revised_by)}`, reason]
    .filter(Boolean)
    .join(" · ");
  return `${heading}\n${content.replace(/^/gm, "  ")}`;
}

export function timeOf(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
