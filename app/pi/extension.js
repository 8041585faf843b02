// Written by `linco-tray pi install`, and deleted by `linco-tray pi remove`. Changes made here are lost.
// It gives Pi linco-tray's language servers: the lsp_* tools, /lsp, and the errors that each edit introduces.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/**
 * @typedef {{op: string, name?: string, arguments?: unknown, args?: string[]}} Request
 * @typedef {{text: string, error?: string}} Reply
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionAPI} ExtensionAPI
 */

/** @type {string[]} */
const [program, ...programArgs] = LINCO_TRAY_COMMAND;

/** A linco-tray process for one folder. It starts at the first request, and again after it has ended. */
class Helper {
  /** @param {string} cwd */
  constructor(cwd) {
    this.cwd = cwd;
    this.lastId = 0;
    /** @type {Map<number, (reply: Reply) => void>} */
    this.waiting = new Map();
    /** @type {import("node:stream").Writable | undefined} */
    this.input = undefined;
  }

  /** @returns {import("node:stream").Writable} */
  start() {
    const child = spawn(program, programArgs, { cwd: this.cwd, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const ended = () => {
      if (this.input !== child.stdin) return;
      this.input = undefined;
      const error = "linco-tray has ended or cannot be started. If it has moved, run `linco-tray pi install` again.";
      for (const settle of this.waiting.values()) settle({ text: "", error });
    };
    child.on("error", ended).on("close", ended);
    child.stdin.on("error", ended);
    createInterface({ input: child.stdout }).on("line", (line) => {
      const reply = JSON.parse(line);
      this.waiting.get(reply.id)?.(reply);
    });
    return child.stdin;
  }

  /**
   * @param {Request} request
   * @param {AbortSignal} [signal]
   * @returns {Promise<Reply>}
   */
  ask(request, signal) {
    if (signal?.aborted) return Promise.resolve({ text: "", error: "cancelled: The request was stopped." });
    const id = ++this.lastId;
    const input = (this.input ??= this.start());
    const cancel = () => input.write(JSON.stringify({ id, op: "cancel" }) + "\n");
    signal?.addEventListener("abort", cancel);
    input.write(JSON.stringify({ id, ...request }) + "\n");
    return new Promise((settle) => this.waiting.set(id, settle)).finally(() => {
      this.waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
    });
  }

  close() {
    this.input?.end();
  }
}

/**
 * The file that an edit changes, by Pi's rules, or nothing for any other tool.
 * @param {{toolName: string, input: Record<string, unknown>}} event
 * @param {string} cwd
 * @returns {string[] | undefined}
 */
function edited({ toolName, input }, cwd) {
  if (!["write", "edit"].includes(toolName) || typeof input.path !== "string") return undefined;
  if (input.path.startsWith("file://")) return [fileURLToPath(input.path)];
  return [input.path.startsWith("~/") ? join(homedir(), input.path.slice(1)) : resolve(cwd, input.path)];
}

/** @param {ExtensionAPI} pi */
export default function (pi) {
  // A Pi that serves a chat gets all this from the bridge, with the chat's approvals.
  if (globalThis.lincoTraySetup || process.env.LINCO_PI_SETUP) return;

  /** @type {Helper} */
  let helper;
  let editedThisTurn = false;

  pi.on("session_start", async (_event, ctx) => {
    helper?.close();
    helper = new Helper(ctx.cwd);
    const tools = await helper.ask({ op: "tools" });
    if (tools.error) return ctx.ui.notify(tools.error, "error");
    for (const { name, description, inputSchema } of JSON.parse(tools.text)) {
      pi.registerTool({
        name,
        label: name,
        description,
        parameters: inputSchema,
        async execute(_id, params, signal) {
          const reply = await helper.ask({ op: "tool", name, arguments: params }, signal);
          if (reply.error) throw new Error(reply.error);
          return { content: [{ type: "text", text: reply.text }], details: {} };
        },
      });
    }
  });
  pi.on("session_shutdown", () => helper?.close());

  pi.registerCommand("lsp", {
    description: "Language servers: status, policy, audit, install ID, warmup ID",
    async handler(args, ctx) {
      const reply = await helper.ask({ op: "command", args: args.split(/\s+/).filter(Boolean) });
      ctx.ui.notify(reply.error ?? reply.text, reply.error ? "error" : "info");
    },
  });

  pi.on("tool_call", async (event, ctx) => {
    const args = edited(event, ctx.cwd);
    if (!args) return;
    editedThisTurn = true;
    await helper.ask({ op: "before", args }, ctx.signal);
  });

  pi.on("tool_result", async (event, ctx) => {
    const args = edited(event, ctx.cwd);
    if (!args || event.isError) return undefined;
    const { text } = await helper.ask({ op: "after", args }, ctx.signal);
    return text ? { content: [...event.content, { type: "text", text }] } : undefined;
  });

  pi.on("agent_settled", async (_event, ctx) => {
    if (!editedThisTurn) return;
    editedThisTurn = false;
    const { text } = await helper.ask({ op: "summary" });
    if (text) ctx.ui.notify(text, "warning");
  });
}
