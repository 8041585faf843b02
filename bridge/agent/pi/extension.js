// linco-tray's extension for Pi. Pi never asks before it uses a tool, so this asks linco-tray for it.
import { access, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { createEditToolDefinition } from "@earendil-works/pi-coding-agent";

/**
 * @typedef {{Name: string, Command: string, Args: string[] | null, Env: Record<string, string> | null}} ToolServer
 * @typedef {{instructions: string, tools: ToolServer[] | null, watchEdits: boolean}} Setup
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionAPI} ExtensionAPI
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionContext} ExtensionContext
 */

// Pi may load this file more than once, and the commands that it runs should not inherit the variable.
/** @type {Setup} */
const setup = (globalThis.lincoTraySetup ??= JSON.parse(process.env.LINCO_PI_SETUP));
delete process.env.LINCO_PI_SETUP;

/**
 * The file that a tool's `path` means, by Pi's rules.
 * @param {unknown} path
 * @param {string} cwd
 * @returns {string | undefined}
 */
function locate(path, cwd) {
  if (typeof path !== "string") return undefined;
  if (path.startsWith("file://")) return fileURLToPath(path);
  const windows = process.platform === "win32";
  if (path === "~" || path.startsWith("~/") || (windows && path.startsWith("~\\"))) return join(homedir(), path.slice(1));
  return resolve(cwd, path);
}

/**
 * Calls linco-tray through a dialog, which carries only strings. Without the signal, a stop would wait for the answer.
 * @param {"before" | "after"} when
 * @param {{toolName: string, input: Record<string, unknown>}} event
 * @param {ExtensionContext} ctx
 * @param {{shown?: number, path?: string, result?: string}} [more]
 * @returns {Promise<string | undefined>}
 */
function call(when, { toolName, input }, ctx, more) {
  const message = { when, tool: toolName, path: locate(input.path, ctx.cwd), input: when === "before" ? input : undefined, ...more };
  return ctx.ui.input("linco-tray", JSON.stringify(message), { signal: ctx.signal });
}

/**
 * Lets Pi's own tool make an edit without writing it. It matches loosely, so only it can tell what the file becomes.
 * @param {{toolName: string, input: Record<string, unknown>}} event
 * @param {ExtensionContext} ctx
 * @returns {Promise<{path?: string, result?: string}>} empty for another tool, and for an edit that does not apply
 */
async function rehearse({ toolName, input }, ctx) {
  let written = {};
  if (toolName !== "edit") return written;
  const operations = { access, readFile, writeFile: async (path, result) => void (written = { path, result }) };
  await createEditToolDefinition(ctx.cwd, { operations }).execute("rehearsal", input, ctx.signal, undefined, ctx).catch(() => {});
  return written;
}

/**
 * Keeps Pi from reading a value as a variable or a command.
 * @param {string} value
 * @returns {string}
 */
function literal(value) {
  return value.replaceAll("$", () => "$$").replace(/^!/, () => "$!");
}

/** @param {ExtensionAPI} pi */
export default function (pi) {
  pi.on("tool_call", async (event, ctx) => {
    let answer = "again"; // which means that the file has changed under the request
    for (let shown = 0; answer === "again"; shown++) answer = await call("before", event, ctx, { shown, ...(await rehearse(event, ctx)) });
    if (answer?.startsWith("run:")) {
      event.input.command = answer.slice("run:".length); // the same command, by way of the sandbox
      return undefined;
    }
    return answer === "allow" ? undefined : { block: true, reason: answer || "Stopped." };
  });

  pi.on("tool_result", async (event, ctx) => {
    if (!setup.watchEdits || event.isError || !["write", "edit"].includes(event.toolName)) return undefined;
    const text = await call("after", event, ctx);
    return text ? { content: [...event.content, { type: "text", text }] } : undefined;
  });

  // The flag for this would replace the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", (event) => {
    if (setup.instructions) event.systemPromptOptions.sections.linco = setup.instructions;
  });

  for (const server of setup.tools ?? []) {
    const env = Object.fromEntries(Object.entries(server.Env ?? {}).map(([name, value]) => [name, literal(value)]));
    // A call may wait for a person's approval.
    pi.registerMcpServer(server.Name, { command: server.Command, args: server.Args ?? [], env, exposure: "direct", timeout: 24 * 60 * 60 });
  }
}
