// Joins the terminal, the steps and the buttons to a shell.

import { FitAddon } from "./addon-fit.mjs";
import { ShellClient } from "./client.js";
import { addStep, readSteps, remark, showStep } from "./steps.js";
import { runWorkflow } from "./workflow.js";
import { Terminal } from "./xterm.mjs";

const SAMPLE = [
  ["Make a folder", 'cd "$(mktemp -d)"', 10],
  ["Write data", "seq 1000 > data.txt && wc data.txt", 10],
  ["Process it", 'for n in 1 2 3; do echo "batch $n"; sleep 1; done', 30],
  ["Check the result", "grep -x 1001 data.txt", 10],
  ["Report", "echo 'All good'", 10],
];

const $ = (selector) => document.querySelector(selector);
const terminal = new Terminal({
  cursorBlink: true,
  fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
  fontSize: 14,
  lineHeight: 1.2,
  scrollback: 10_000,
  theme: { background: "#0d1117", foreground: "#dce3ec", cursor: "#6cb6ff" },
});
const fit = new FitAddon();
let client;
let isLive = false;
// Cancels the workflow; null while none runs.
let run = null;

function connect() {
  const url = new URL(`/ws${location.search}`, `ws://${location.host}`);
  client = new ShellClient(url, {
    onOutput: (text) => new Promise((drawn) => terminal.write(text, drawn)),
    onAwaitingInput({ prompt, certain }) {
      remark(`${certain ? "waiting" : "may be waiting"} for input ${prompt}`.trim());
      terminal.focus();
    },
    onError: (text) => ($("#notice").textContent = text),
    onEnd: (text) => showLink(false, text),
  });
  // A shell starts on its first use.
  client.resize(terminal.cols, terminal.rows);
  $("#notice").textContent = "";
  showLink(true, "live");
  terminal.focus();
}

function showLink(live, text) {
  isLive = live;
  $("#link").textContent = text;
  $("#link").dataset.live = live;
  showControls();
}

function showControls() {
  $("#editor").disabled = run !== null;
  $("#run").disabled = run !== null || !isLive;
  $("#stop").disabled = !isLive;
  $("#reconnect").hidden = isLive;
}

async function runSteps() {
  const steps = readSteps();
  run = new AbortController();
  $("#notice").textContent = "";
  showControls();
  steps.forEach((_, index) => showStep(index, { state: "waiting" }));
  terminal.focus();
  const reports = await runWorkflow(client, steps, {
    keepGoing: $("#keep-going").checked,
    signal: run.signal,
    onProgress(index, report) {
      showStep(index, report);
      $("#summary").textContent = `Step ${index + 1} of ${steps.length}: ${steps[index].name}`;
    },
  });
  const counts = ["done", "failed", "skipped"].flatMap((state) => {
    const count = reports.filter((report) => report.state === state).length;
    return count ? [`${count} ${state}`] : [];
  });
  $("#summary").textContent = counts.join(", ") || "No steps";
  run = null;
  showControls();
}

$("#workflow").onsubmit = (event) => {
  event.preventDefault();
  if (!run) runSteps();
};
$("#stop").onclick = () => {
  remark("stopping");
  if (run) run.abort();
  else client.interrupt();
  terminal.focus();
};
$("#add").onclick = () => {
  addStep({ name: "New step", command: "", seconds: 60 }).querySelector(".command").focus();
};
$("#reconnect").onclick = () => {
  terminal.reset();
  connect();
};

for (const [name, command, seconds] of SAMPLE) addStep({ name, command, seconds });
terminal.loadAddon(fit);
terminal.open($("#terminal"));
fit.fit();
connect();
terminal.onData((keys) => {
  if (keys.includes("\r") && !run?.signal.aborted) remark();
  client.input(keys);
});
terminal.onResize(({ cols, rows }) => client.resize(cols, rows));
new ResizeObserver(() => fit.fit()).observe($("#terminal"));

// For the browser's console.
window.terminal = terminal;
window.executeCommand = (...args) => client.executeCommand(...args);
