// Sets up xterm.js. The page has one terminal, which keeps its text when a new shell starts.

import { FitAddon } from "./addon-fit.mjs";
import { Terminal } from "./xterm.mjs";

// Programs need Tab and Escape. index.html names this key.
const LEAVE_KEY = "F6";
// Leaving the alternate screen restores the cursor that entering it saved. Entering it first keeps
// the cursor in place when the normal screen is already shown.
const NORMAL_SCREEN = "\x1b[?1049h\x1b[?1049l";
const MOUSE_OFF = "\x1b[?9;1000;1002;1003;1006;1016l";
// This covers the cursor, the text's colours, the scrolling region, the keypad and focus reports.
const SOFT_RESET = "\x1b[!p";

const element = document.querySelector("#terminal");

export const terminal = new Terminal({
  // Only a terminal turns a line feed into a new line.
  convertEol: element.dataset.transport === "pipes",
  cursorBlink: true,
  fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
  lineHeight: 1.2,
  scrollback: 10_000,
  theme: { background: "#0d1117", foreground: "#dce3ec", cursor: "#6cb6ff" },
});

/**
 * Shows the terminal. While `takesKeys()` is false, the browser handles every key. `onLeave()` must
 * move the focus out of the terminal.
 */
export function openTerminal({ takesKeys, onLeave }) {
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  terminal.textarea.setAttribute("aria-describedby", "hint");
  const resize = () => {
    // The style sheet picks a smaller font for a phone.
    terminal.options.fontSize = parseFloat(getComputedStyle(element).fontSize);
    fit.fit();
  };
  resize();
  new ResizeObserver(resize).observe(element);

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

/** Switches off the modes that a program may have left on. The text stays. */
export function resetModes() {
  terminal.write(NORMAL_SCREEN + MOUSE_OFF + SOFT_RESET);
}

/** Draws a line between an old shell's output and a new one's. */
export function drawSeparator() {
  resetModes();
  terminal.write("\r\n\x1b[2m── new shell ──\x1b[0m\r\n");
  terminal.scrollToBottom();
}
