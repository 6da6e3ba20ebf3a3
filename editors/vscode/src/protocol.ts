/** What the server answers, as far as this client reads it. See docs/editors.md. */

export type Status = "stale" | "harmful" | "dead" | "useful" | "unverified";

/** A memory, and a file or folder of its repository. */
export interface Target {
  id: string;
  uri?: string;
  /** The one that the user saw. The server refuses a change that would override a newer one. */
  revision?: number;
}

export interface Memory {
  id: string;
  content: string;
  kind: string;
  author: string;
  corrected_by: string | null;
  scope: "project" | "user";
  branch: string | null;
  state: string;
  anchor: string | null;
  pinned: boolean;
  rule_text: string | null;
  when: string[];
  commands: string[];
  revision: number;
  stale: string | null;
  summary: string | null;
  status: Status | null;
  standing?: string;
  /** From `pmb.show` and `pmb.review`, and from `pmb.list` if it is asked for them. */
  actions: Action[];
}

export interface Changed {
  id?: string;
  done: string;
  undo: Action | null;
  revision?: number;
}

export interface MemoryDetail extends Memory {
  /** A label and its entries, for each sort of trigger that it has. */
  trigger_lines: [string, string[]][];
  /** Its rule in words, and whether it is enforced. */
  rule_lines: string[];
  rule_choices: RuleChoice[];
  evidence: string[];
  subfacts: Memory[];
}

/** A form of rule. The one with no fields removes the rule. */
export interface RuleChoice {
  label: string;
  example: string;
  current: boolean;
  fields: RuleField[];
}

export interface RuleField {
  key: string;
  label: string;
  example: string;
  optional: boolean;
  value: string;
}

export interface Revision extends Memory {
  action: string;
  reason: string | null;
  revised_by: string;
  revised_at: number;
  /** A sentence on how its rule and triggers changed, or nothing. */
  trigger_news: string;
}

export interface Action {
  label: string;
  command: string;
  /** Complete, but for `uri` and the field that `asks` names. */
  argument: { id?: string; revision?: number } & Record<string, unknown>;
  asks?: string | null;
  /** A sentence that the user must agree to first. */
  confirm?: string | null;
}

/** An action as a link or a code action passes it on, which is without its label. */
export type Command = Omit<Action, "label"> & { label?: string };

export interface ReviewEntry extends Memory {
  reasons: string[];
}

export interface SelectionMenu {
  summary: string;
  actions: Action[];
}

export interface Recalled {
  results: { ulid: string; content: string; event_type: string; standing?: string; branch?: string }[];
}

export interface ToldLesson {
  id: string;
  content: string;
  why: string | null;
  state: "live" | "forgotten";
  standing: string | null;
  follow: "followed" | "ignored" | "not_applicable" | null;
}

export interface Turn {
  id: number;
  /** The agent, or one of its subagents, in words. */
  recipient: string;
  at: number;
  occasion: string;
  text: string;
  lessons: ToldLesson[];
}

/** Why a lesson was told in each turn, or was not. The newest turn is first. */
export interface Explanation {
  turns: { turn: number; at: number; agent: string; told: boolean; why: string }[];
}

export interface FinishedCommand {
  command: string;
  cwd: string | null;
  exitCode: number | null;
  output: string | null;
  seconds: number;
  /** The name or path of the shell whose syntax the command has. */
  shell?: string | undefined;
}

/** An answer, with the workspace folder that gave it. */
export type InFolder<Answer> = Answer & { uri?: string };
