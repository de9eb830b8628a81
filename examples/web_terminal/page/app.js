// Joins the terminal, the steps and the buttons to a shell.

import { ShellClient } from "./client.js";
import { loadSteps, noteVisit, onStepsChanged, saveSteps } from "./memory.js";
import { addStep, readSteps, remark, setSteps, showStep } from "./steps.js";
import { hasFocus, openTerminal, ruleOff, terminal } from "./terminal.js";
import { runWorkflow, summarize } from "./workflow.js";

const SAMPLE = [
  ["Make a folder", 'cd "$(mktemp -d)"', 10],
  ["Write data", "seq 1000 > data.txt && wc data.txt", 10],
  ["Process it", 'for n in 1 2 3; do echo "batch $n"; sleep 1; done', 30],
  ["Check the result", "grep -x 1001 data.txt", 10],
  ["Report", "echo 'All good'", 10],
].map(([name, command, seconds]) => ({ name, command, seconds }));
const NEW_SHELL = "This is a new shell, without the last one's folder and variables.";

const $ = (selector) => document.querySelector(selector);
let client;
let hasEnded = false;
// Cancels the workflow; null while none runs.
let run = null;

function connect({ isReturn, isAgain }) {
  const url = new URL(`/ws${location.search}`, `ws://${location.host}`);
  client = new ShellClient(url, {
    onOpen() {
      showLink("live", "live");
      if (isAgain) ruleOff();
      tellOfNewShell(isReturn);
    },
    onOutput(text) {
      resume();
      return new Promise((drawn) => terminal.write(text, drawn));
    },
    onAwaitingInput({ prompt, certain }) {
      if (run?.signal.aborted) return;
      remark(`${certain ? "waiting" : "may be waiting"} for input ${prompt}`.trim());
      terminal.focus();
    },
    onError: (text) => notify(text),
    onEnd: showEnd,
  });
  // A shell starts on its first use.
  client.resize(terminal.cols, terminal.rows);
  showLink("connecting", "connecting");
  terminal.focus();
}

// Keys and output end a wait for input. If the step waits again, the server says so again.
function resume() {
  if (!run?.signal.aborted) remark();
}

async function showEnd(text, code) {
  const ended = client;
  const show = (link, notice) => {
    showLink("ended", link);
    notify(notice);
  };
  if (code === "start-failed") show("the shell did not start", text);
  else show(text, "");
  if (hasFocus()) $("#reconnect").focus();
  if (code !== "closed") return;
  const refusal = await askWhy();
  if (refusal && client === ended) show(...refusal);
}

// A browser does not tell why a WebSocket failed, so the server is asked by HTTP.
async function askWhy() {
  try {
    const answer = await fetch(`/seat${location.search}`);
    return answer.ok ? null : ["the server refuses", await answer.text()];
  } catch {
    return ["the server has stopped", "Start it again, and open the address that it prints."];
  }
}

function notify(text, tone = "fault") {
  $("#notice").textContent = text;
  $("#notice").dataset.tone = tone;
}

function showLink(state, text) {
  hasEnded = state === "ended";
  $("#link").textContent = text;
  $("#link").dataset.state = state;
  showControls();
}

function showControls() {
  $("#editor").disabled = run !== null;
  $("#run").disabled = run !== null || hasEnded;
  $("#stop").disabled = hasEnded;
  $("#reconnect").hidden = !hasEnded;
}

async function runSteps() {
  const steps = readSteps();
  run = new AbortController();
  notify("");
  showControls();
  steps.forEach((_, index) => showStep(index, { state: "waiting" }));
  terminal.focus();
  const reports = await runWorkflow(client, steps, {
    keepGoing: $("#keep-going").checked,
    signal: run.signal,
    onProgress(index, report) {
      const { name, command } = steps[index];
      showStep(index, report);
      $("#summary").textContent = `Step ${index + 1} of ${steps.length}: ${name}`;
      // Leaving the page may close the connection first, and so the note must outlast that.
      if (report.state === "running") noteVisit({ index, name, command });
      else if (report.state !== "skipped" && report.code !== "closed") noteVisit();
    },
  });
  $("#summary").textContent = summarize(reports);
  run = null;
  showControls();
}

function restore() {
  let stored = null;
  try {
    stored = loadSteps();
  } catch ({ message }) {
    notify(`The stored steps cannot be read: ${message}`);
  }
  setSteps(stored?.steps ?? SAMPLE);
  $("#keep-going").checked = stored?.keepGoing === true;
  return stored !== null;
}

function save() {
  try {
    saveSteps({ steps: readSteps(), keepGoing: $("#keep-going").checked });
  } catch ({ message }) {
    notify(`The steps cannot be stored, and a reload will lose them: ${message}`);
  }
}

function tellOfNewShell(isReturn) {
  const visit = noteVisit();
  const step = visit?.step;
  if (step) {
    notify(`${NEW_SHELL} Step ${step.index + 1}, “${step.name}”, was cut off.`, "note");
    const isSame = readSteps()[step.index]?.command === step.command;
    if (isSame && !run) showStep(step.index, { state: "cut off", cause: "its result is unknown" });
  } else if ((visit || isReturn) && !$("#notice").textContent) {
    notify(NEW_SHELL, "note");
  }
}

// A double click is one click, even if the first has moved another button under the pointer.
for (const type of ["mousedown", "click"]) {
  const ignoreRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener(type, ignoreRepeat, { capture: true });
}
$("#workflow").onsubmit = (event) => event.preventDefault();
$("#workflow").oninput = save;
$("#run").onclick = () => $("#workflow").reportValidity() && runSteps();
$("#stop").onclick = () => {
  remark("stopping");
  if (run) run.abort();
  else client.interrupt();
  terminal.focus();
};
$("#add").onclick = () => {
  addStep({ name: "New step", command: "", seconds: 60 }).querySelector(".command").focus();
  save();
};
$("#reconnect").onclick = () => {
  notify("");
  connect({ isReturn: true, isAgain: true });
};
onStepsChanged(() => run || restore());
// A page that the browser has kept for Back has lost its connection.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const wereStepsKept = restore();
openTerminal({
  takesKeys: () => !hasEnded,
  onLeave: () => $("#reconnect:not([hidden]), #run:enabled, #stop:enabled").focus(),
});
connect({ isReturn: wereStepsKept });
terminal.onData((keys) => {
  resume();
  client.input(keys);
});
terminal.onResize(({ cols, rows }) => client.resize(cols, rows));

// For the browser's console.
window.terminal = terminal;
window.executeCommand = (...args) => client.executeCommand(...args);
