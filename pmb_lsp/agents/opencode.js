// Passes opencode's lifecycle to pmb-lsp. Written by `pmb-lsp connect opencode`, which overwrites changes.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";

const [PROGRAM, ...ARGUMENTS] = __COMMAND__;
const IS_BATCH_FILE = /\.(cmd|bat)$/i.test(PROGRAM); // only a shell can start one
const TIMEOUT_MS = 10000;
const REPORTED_TOOLS = /^(bash|read|edit|multiedit|write|apply_patch|webfetch|websearch)$/;
const REFUSABLE_TOOLS = /^(bash|edit|multiedit|write|apply_patch)$/;
const REPORTED_EVENTS = /^session\.(created|compacted|idle|deleted)$/;

// Resolves to the hook's reply.
async function runHook(payload) {
  const options = { cwd: payload.cwd, timeout: TIMEOUT_MS, windowsHide: true };
  const child = IS_BATCH_FILE
    ? spawn(`"${PROGRAM}" ${ARGUMENTS.join(" ")}`, { ...options, shell: true })
    : spawn(PROGRAM, ARGUMENTS, options);
  let [reply, complaint] = ["", ""];
  const [code, signal] = await new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (...ending) => resolve(ending));
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    child.stderr.setEncoding("utf8").on("data", (chunk) => (complaint += chunk));
    child.stdin.on("error", (error) => (complaint ||= error.message));
    child.stdin.end(JSON.stringify(payload));
  });
  if (code !== 0) throw new Error(complaint.trim() || `it ended with ${signal ?? code}`);
  return JSON.parse(reply || "{}");
}

export const PmbMemory = async ({ client, directory }) => {
  const roots = new Map(); // of subagents' sessions
  const reverted = new Map(); // by session: the first message that was taken back since its last prompt
  let last = Promise.resolve();
  let hasWarned = false;

  // A client that cannot reach its own server has nowhere else to say so.
  const toast = (message, variant) => client.tui.showToast({ body: { message, variant } }).catch(() => {});

  // Memory that is missing or broken never fails a turn. Each failure is logged, and the first is shown.
  function warn(error) {
    const message = `pmb-lsp's hook failed: ${error.message}. Run \`pmb-lsp doctor\`.`;
    if (!hasWarned) toast(message, "warning");
    hasWarned = true;
    client.app.log({ body: { service: "pmb-lsp", level: "warn", message } }).catch(() => {});
    return {};
  }

  // opencode does not wait for its events' handlers, so the order is kept here.
  async function report(name, session, details) {
    const payload = { hook_event_name: name, cwd: directory, root_session: roots.get(session), ...details };
    last = last.then(() => runHook(payload)).catch(warn);
    const { hookSpecificOutput, systemMessage } = await last;
    if (systemMessage) toast(systemMessage, "info");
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
