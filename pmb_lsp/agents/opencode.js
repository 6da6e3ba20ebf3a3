// Passes opencode's lifecycle to pmb-lsp. Written by `pmb-lsp connect opencode`, which overwrites changes.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";

const COMMAND = __COMMAND__;
const TIMEOUT_MS = 10000;
const REPORTED_TOOLS = /^(bash|read|edit|multiedit|write|apply_patch|webfetch|websearch)$/;
const REFUSABLE_TOOLS = /^(bash|edit|multiedit|write|apply_patch)$/;
const REPORTED_EVENTS = /^session\.(created|compacted|idle|deleted)$/;

// Resolves to the hook's reply. Memory that is missing or broken never fails a turn.
function runHook(payload) {
  return new Promise((resolve) => {
    const [program, ...words] = COMMAND;
    const child = spawn(program, words, {
      cwd: payload.cwd,
      stdio: ["pipe", "pipe", "ignore"],
      timeout: TIMEOUT_MS,
      windowsHide: true,
    });
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    child.on("error", () => resolve(""));
    child.on("close", () => resolve(reply));
    child.stdin.on("error", () => resolve(""));
    child.stdin.end(JSON.stringify(payload));
  })
    .then((reply) => JSON.parse(reply || "{}"))
    .catch(() => ({}));
}

export const PmbMemory = async ({ client, directory }) => {
  const roots = new Map(); // of subagents' sessions
  const reverted = new Map(); // by session: the first message that was taken back since its last prompt
  let last = Promise.resolve();

  // opencode does not wait for its events' handlers, so the order is kept here.
  async function report(name, session, details) {
    const payload = { hook_event_name: name, cwd: directory, root_session: roots.get(session), ...details };
    const { hookSpecificOutput, systemMessage: message } = await (last = last.then(() => runHook(payload)));
    if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
    return hookSpecificOutput ?? {};
  }

  return {
    event: async ({ event }) => {
      if (event.type === "message.removed" && !reverted.has(event.properties.sessionID)) {
        reverted.set(event.properties.sessionID, event.properties.messageID);
      }
      if (!REPORTED_EVENTS.test(event.type)) return;
      const { info, sessionID = info?.id } = event.properties;
      if (info?.parentID) roots.set(sessionID, roots.get(info.parentID) ?? info.parentID);
      await report(`event:${event.type}`, sessionID, { event });
    },

    "chat.message": async (input, output) => {
      const lastPart = output.parts.at(-1);
      if (!lastPart) return;
      const parts = output.parts.filter((part) => part.type === "text" && !part.synthetic);
      const details = { input, output: { message: output.message, parts }, reverted: reverted.get(input.sessionID) };
      reverted.delete(input.sessionID);
      const { additionalContext: text } = await report("chat.message", input.sessionID, details);
      if (!text) return;
      const { id, sessionID, messageID } = lastPart;
      output.parts.push({ id: `${id}pmb`, sessionID, messageID, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async (input, { args }) => {
      const isRefusable = REFUSABLE_TOOLS.test(input.tool);
      if (!isRefusable && !input.tool.startsWith("pmb_")) return;
      const details = { input: isRefusable ? { ...input, args } : input, call: randomUUID() };
      const reply = await report("tool.execute.before", input.sessionID, details);
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason);
    },

    "tool.execute.after": async (input, output) => {
      if (!REPORTED_TOOLS.test(input.tool) || !output) return;
      const details = { input, output, call: randomUUID() };
      const { additionalContext: text } = await report("tool.execute.after", input.sessionID, details);
      if (text) output.output += `\n\n${text}`;
    },

    dispose: () => last,
  };
};
