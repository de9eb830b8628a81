// The terminal, which outlasts its shells.

import { FitAddon } from "./addon-fit.mjs";
import { Terminal } from "./xterm.mjs";

// Programs need Tab and Escape. index.html names this key.
const LEAVE_KEY = "F6";
// Undoes what a program may have left on: mouse reports, then every mode of a soft reset.
const RESET_MODES = "\x1b[?1000;1002;1003;1006l\x1b[!p";

const element = document.querySelector("#terminal");

export const terminal = new Terminal({
  // Only a terminal turns a line feed into a new line.
  convertEol: element.dataset.transport === "pipes",
  cursorBlink: true,
  fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
  fontSize: 14,
  lineHeight: 1.2,
  scrollback: 10_000,
  theme: { background: "#0d1117", foreground: "#dce3ec", cursor: "#6cb6ff" },
});

/** While no shell takes keys, they are all the browser's. `onLeave` must move the focus. */
export function openTerminal({ takesKeys, onLeave }) {
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  terminal.textarea.setAttribute("aria-describedby", "hint");
  fit.fit();
  new ResizeObserver(() => fit.fit()).observe(element);

  const isLeave = (event) => event.key === LEAVE_KEY;
  terminal.attachCustomKeyEventHandler((event) => takesKeys() && !isLeave(event));
  addEventListener("keydown", (event) => {
    if (!isLeave(event)) return;
    event.preventDefault();
    if (hasFocus()) onLeave();
    else terminal.focus();
  });
}

export function hasFocus() {
  return element.contains(document.activeElement);
}

/** Rules off an old shell's output. */
export function ruleOff() {
  const leave = terminal.buffer.active.type === "alternate" ? "\x1b[?1049l" : "";
  terminal.write(`${leave}${RESET_MODES}\r\n\x1b[2m── new shell ──\x1b[0m\r\n`);
  terminal.scrollToBottom();
}
