// The list of steps that a person edits, with each step's latest report. A step is
// `{id, name, command, seconds}`. Text enters the page only as `value` or `textContent`, so it is
// never taken for HTML.

const MAX_UNDOS = 1000;
const NO_RESULT = { state: "waiting" };

const list = document.querySelector("#steps");
const template = document.querySelector("#step");
const undoBar = document.querySelector("#removed");
// The report that each list item shows.
const reports = new WeakMap();
// The removed items with their positions, the latest last.
const removals = [];

document.querySelector("#add").onclick = () => {
  const item = createItem({ id: crypto.randomUUID(), name: "New step", command: "", seconds: 60 });
  list.append(item);
  item.querySelector(".command").focus();
  announceEdit();
};

document.querySelector("#undo").onclick = () => {
  const { item, index } = removals.pop();
  list.insertBefore(item, list.children[index] ?? null);
  showUndo();
  item.querySelector(".remove").focus();
  announceEdit();
};

/** Calls `listener` when the person has added, changed, removed or restored a step. */
export function onEdit(listener) {
  list.addEventListener("input", listener);
}

/** Returns the steps as they are shown. */
export function readSteps() {
  return [...list.children].map(readItem);
}

/** Shows these steps. A step keeps its report as long as its command is the same. */
export function setSteps(steps) {
  steps.forEach((step, index) => {
    const item = findItem(step.id) ?? createItem(step);
    if (readItem(item).command !== step.command) show(item, NO_RESULT);
    fill(item, step);
    if (item !== list.children[index]) list.insertBefore(item, list.children[index] ?? null);
  });
  while (list.children.length > steps.length) list.lastElementChild.remove();
}

/** Returns `{id, name, command, seconds, report}` for each step that has run or is in a run. */
export function readResults() {
  const items = [...list.children].filter((item) => reports.get(item) !== NO_RESULT);
  return items.map((item) => ({ ...readItem(item), report: reports.get(item) }));
}

/** Shows a report, unless its step has been removed or now has another command. */
export function showReport({ id, command }, report) {
  const item = findItem(id);
  if (item && readItem(item).command === command) show(item, report);
}

export function scrollToStep({ id }) {
  findItem(id)?.scrollIntoView({ block: "nearest" });
}

/** Sets the text beside the running step, if there is one. Without a text, clears it. */
export function annotateRunningStep(cause) {
  const item = list.querySelector("[data-state=running]");
  if (item) show(item, { state: "running", cause });
}

function createItem(step) {
  const item = template.content.firstElementChild.cloneNode(true);
  item.dataset.id = step.id;
  fill(item, step);
  show(item, NO_RESULT);
  item.querySelector(".remove").onclick = () => remove(item);
  item.querySelector(".row").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    item.querySelector(".command").focus();
  };
  // A result belongs to the command that gave it.
  item.querySelector(".command").oninput = () => show(item, NO_RESULT);
  return item;
}

function findItem(id) {
  return list.querySelector(`[data-id="${CSS.escape(id)}"]`);
}

function fill(item, { name, command, seconds }) {
  item.querySelector(".name").value = name;
  item.querySelector(".command").value = command;
  item.querySelector(".seconds").value = seconds;
}

function readItem(item) {
  return {
    id: item.dataset.id,
    name: item.querySelector(".name").value,
    command: item.querySelector(".command").value,
    seconds: item.querySelector(".seconds").valueAsNumber,
  };
}

function remove(item) {
  removals.push({ item, index: [...list.children].indexOf(item) });
  if (removals.length > MAX_UNDOS) removals.shift();
  const neighbour = item.nextElementSibling ?? item.previousElementSibling;
  (neighbour?.querySelector(".remove") ?? document.querySelector("#add")).focus();
  item.remove();
  showUndo();
  announceEdit();
}

function showUndo() {
  const step = removals.length > 0 && readItem(removals.at(-1).item);
  undoBar.hidden = !step;
  undoBar.querySelector("p").textContent = step ? `Removed “${step.name || step.command}”` : "";
}

function announceEdit() {
  list.dispatchEvent(new Event("input"));
}

function show(item, report) {
  const { state, cause, exitCode, durationMs } = report;
  const status = exitCode === undefined ? [] : [`exit ${exitCode}`, formatDuration(durationMs)];
  reports.set(item, report);
  item.dataset.state = state;
  item.querySelector(".state").textContent = state;
  item.querySelector(".detail").textContent = [cause, ...status].filter(Boolean).join(" · ");
}

function formatDuration(ms) {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
