// The page's entry point. It connects the terminal, the steps and the buttons to a shell.

import { ShellClient } from "./client.js";
import { fetchRefusal, hasNotice, hasShellEnded, notify, showConnection } from "./header.js";
import * as stepList from "./steps.js";
import * as storage from "./storage.js";
import { drawSeparator, hasFocus, openTerminal, resetModes, terminal } from "./terminal.js";
import { reportAfterReload, Run, summarize, wasCutOff } from "./workflow.js";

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
// The run that is in progress, or null.
let run = null;
// Whether another tab has changed the steps of that run.
let hasUnseenEdit = false;

// The shell

function connect(onOpen) {
  const url = new URL(`/ws${location.search}`, `ws://${location.host}`);
  client = new ShellClient(url, {
    onOpen() {
      showConnection("live");
      onOpen();
    },
    onOutput(text) {
      clearInputPrompt();
      return new Promise((drawn) => terminal.write(text, drawn));
    },
    onAwaitingInput({ prompt, certain }) {
      if (run?.isStopping) return;
      const waiting = certain ? "waiting" : "may be waiting";
      stepList.annotateRunningStep(`${waiting} for input ${prompt}`.trim());
      terminal.focus();
    },
    onComplete({ exitCode, interrupted }) {
      // A program that was killed or has crashed had no chance to switch its modes off.
      if (interrupted || exitCode !== 0) resetModes();
    },
    onError: (text) => notify(text),
    onEnd: showEnd,
  });
  // The server starts the shell at the first message that needs one.
  client.resize(terminal.cols, terminal.rows);
  showConnection("connecting");
  showControls();
  terminal.focus();
}

// Keys and output end a wait for input. If the step waits again, the server says so again.
function clearInputPrompt() {
  if (!run?.isStopping) stepList.annotateRunningStep();
}

async function showEnd(text, code) {
  const ended = client;
  const hasStarted = code !== "start-failed";
  showConnection("ended", hasStarted ? text : "the shell did not start");
  notify(hasStarted ? "" : text);
  showControls();
  // A suspended step learns of the end by trying to go on.
  run?.resume();
  if (hasFocus()) $("#reconnect").focus();
  const refusal = code === "closed" && (await fetchRefusal());
  if (!refusal || client !== ended) return;
  showConnection("ended", refusal.text);
  notify(refusal.advice);
}

// Gives a final state to the steps that the last shell left open. Returns a note for the person.
function closeOldReports() {
  const steps = stepList.readResults();
  const cutOff = steps.find(({ report }) => wasCutOff(report));
  steps.forEach((step) => stepList.showReport(step, reportAfterReload(step.report)));
  if (!cutOff) return NEW_SHELL;
  const number = stepList.readSteps().findIndex(({ id }) => id === cutOff.id) + 1;
  return `${NEW_SHELL} Step ${number}, “${cutOff.name}”, was cut off.`;
}

// Running the steps

async function runSteps() {
  const keepGoing = $("#keep-going").checked;
  run = new Run(client, stepList.readSteps(), { keepGoing, onProgress: showProgress });
  run.steps.forEach((step) => stepList.showReport(step, { state: "waiting" }));
  notify("");
  showControls();
  setSummary(`Step 1 of ${run.steps.length}`);
  terminal.focus();
  await run.start();
  run = null;
  showControls();
  showTotals();
  if (hasUnseenEdit) showStoredSteps();
}

function showProgress(step, report) {
  stepList.showReport(step, report);
  if (report.state !== "skipped") stepList.scrollToStep(step);
  const position = `Step ${run.steps.indexOf(step) + 1} of ${run.steps.length}`;
  const isHeldUp = ["suspended", "waiting for the terminal"].includes(report.state);
  setSummary(isHeldUp ? `${position} is ${report.state}` : `${position}: ${step.name}`);
  showControls();
}

function showControls() {
  $("#editor").disabled = run !== null;
  $("#run").disabled = run !== null || hasShellEnded();
  $("#run").hidden = run?.isSuspended === true;
  $("#resume").hidden = !$("#run").hidden;
  $("#stop").disabled = hasShellEnded();
  $("#reconnect").hidden = !hasShellEnded();
}

// On a phone in landscape, the steps can give their room to the terminal.
function hideSteps(isHidden) {
  document.body.classList.toggle("steps-hidden", isHidden);
  $("#toggle-steps").textContent = isHidden ? "Show steps" : "Hide steps";
}

function showTotals() {
  setSummary(summarize(stepList.readResults().map(({ report }) => report)));
}

// The summary changes whenever a result does, so this is also where the results are saved.
function setSummary(text) {
  $("#summary").textContent = text;
  try {
    storage.saveResults({ steps: stepList.readResults(), hasSummary: text !== "" });
  } catch ({ message }) {
    if (!hasNotice()) notify(`The results cannot be stored: ${message}`);
  }
}

// Stored steps and results

// Shows the stored steps, and returns whether there were any.
function showStoredSteps() {
  let stored = null;
  try {
    stored = storage.loadSteps();
  } catch ({ message }) {
    notify(`The stored steps cannot be read: ${message}`);
  }
  const steps = stored?.steps ?? storage.withIds(SAMPLE);
  // The page must show the commands that it is running, so a change to those waits for the end.
  hasUnseenEdit = run !== null && !containsAll(steps, run.steps);
  if (hasUnseenEdit) return true;
  const earlier = stepList.readResults();
  stepList.setSteps(steps);
  $("#keep-going").checked = stored?.keepGoing === true;
  if (!containsAll(steps, earlier)) setSummary("");
  return stored !== null;
}

function containsAll(steps, wanted) {
  const commands = new Map(steps.map(({ id, command }) => [id, command]));
  return wanted.every(({ id, command }) => commands.get(id) === command);
}

function saveSteps() {
  try {
    storage.saveSteps({ steps: stepList.readSteps(), keepGoing: $("#keep-going").checked });
  } catch ({ message }) {
    notify(`The steps cannot be stored, and a reload will lose them: ${message}`);
  }
}

// Events

// A double click counts once, even if its first click has moved another button under the pointer.
for (const type of ["mousedown", "click"]) {
  const ignoreRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener(type, ignoreRepeat, { capture: true });
}
$("#workflow").onsubmit = (event) => event.preventDefault();
$("#keep-going").oninput = saveSteps;
$("#run").onclick = () => {
  // The browser can point out an empty field only while it is visible.
  if (!$("#workflow").checkValidity()) hideSteps(false);
  if ($("#workflow").reportValidity()) runSteps();
};
$("#resume").onclick = () => {
  run.resume();
  terminal.focus();
};
$("#stop").onclick = () => {
  stepList.annotateRunningStep("stopping");
  if (run) run.stop();
  else client.interrupt();
  terminal.focus();
};
$("#reconnect").onclick = () => {
  notify("");
  const note = closeOldReports();
  connect(() => {
    drawSeparator();
    notify(note, "note");
  });
};
$("#toggle-steps").onclick = () => {
  hideSteps(!document.body.classList.contains("steps-hidden"));
};
stepList.onEdit(() => {
  saveSteps();
  setSummary("");
});
storage.onStepsChanged(showStoredSteps);
// Leaving the page ends the shell, so the browser asks first.
addEventListener("beforeunload", (event) => run && event.preventDefault());
// A page that the browser has kept for Back has lost its connection.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Start-up

const results = storage.loadResults();
const hasBeenHere = showStoredSteps() || results !== null;
results?.steps.forEach((step) => stepList.showReport(step, step.report));
const note = closeOldReports();
if (results?.hasSummary && containsAll(stepList.readSteps(), results.steps)) showTotals();
else setSummary("");

openTerminal({
  takesKeys: () => !hasShellEnded(),
  onLeave: () => $(":is(#reconnect, #run, #resume, #stop):enabled:not([hidden])").focus(),
});
connect(() => hasBeenHere && !hasNotice() && notify(note, "note"));
terminal.onData((keys) => {
  clearInputPrompt();
  run?.onKeys(keys);
  client.input(keys);
});
terminal.onResize(({ cols, rows }) => client.resize(cols, rows));

// These are for the browser's console.
window.terminal = terminal;
window.executeCommand = (...args) => client.executeCommand(...args);
