/** A memory in words. */

import type { Explanation, Memory, MemoryDetail, ReviewEntry, Revision } from "../protocol";
import { listed } from "../text";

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
  if (memory.branch) return listed(memory.anchor, `on ${memory.branch}`);
  return memory.scope === "user" ? "all projects" : (memory.anchor ?? "whole project");
}

export function describeRevision(revision: Revision): string {
  const { action, reason, revised_at, revised_by, content, trigger_news } = revision;
  const heading = [timeOf(revised_at), `${action} by ${nameOf(revised_by)}`, reason]
    .filter(Boolean)
    .join(" · ");
  return `${heading}\n${indented(content)}${trigger_news && `\n  (${trigger_news})`}`;
}

export function describeEntry(entry: ReviewEntry): string {
  return [entry.content, ...entry.reasons.map(indented)].join("\n");
}

export function describeTriggers({ trigger_lines }: MemoryDetail): string[] {
  return trigger_lines.map(([label, entries]) => `${label}: ${entries.join(" · ")}`);
}

export function describeTurn({ turn, at, agent, told, why }: Explanation["turns"][number]): string {
  const heading = [told ? "✓ Told" : "✗ Not told", `turn ${turn}`, agent, timeOf(at)];
  return `${heading.join(" · ")}\n${indented(why)}`;
}

function indented(text: string): string {
  return text.replace(/^/gm, "  ");
}

export function timeOf(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
