// Code, diffs and other text that must be read exactly. The server has coloured it and spelled out its hidden characters.

import { el } from "./dom.js";

/**
 * Highlights the hidden characters that the server has spelled out.
 * @param {string} text
 */
export function marked(text) {
  return text.split(/(<U\+[0-9A-F]{4,6}>)/).map((piece, i) => (i % 2 ? el("mark", { title: "A hidden character" }, piece) : piece));
}

/** @param {Span[]} spans */
export function coloured(spans) {
  return spans.flatMap((span) => (span.class ? el("span", { className: `syntax-${span.class}` }, marked(span.text)) : marked(span.text)));
}

/**
 * Draws a diff. Its lines wrap, so that nothing to be approved lies out of sight, and they wrap to their own indent.
 * @param {DiffLine[]} lines
 */
export function drawDiff(lines) {
  const diff = el("pre", { className: "diff" });
  for (const { kind = "", spans } of lines) {
    const line = diff.appendChild(el("span", { className: kind }, coloured(spans)));
    const indent = /^.([ \t]*)/.exec(line.textContent)?.[1].replaceAll("\t", "    ") ?? "";
    // Tab stops count from here, so it lies a whole number of them after the sign.
    line.style.setProperty("--indent", `${Math.min(indent.length - (indent.length % 4), 20) + 5}ch`);
  }
  return diff;
}
