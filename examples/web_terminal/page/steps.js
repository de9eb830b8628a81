// The editable list of steps. Text enters the page only as `value` or `textContent`.

const list = document.querySelector("#steps");
const template = document.querySelector("#step");

export function addStep({ name, command, seconds }) {
  const item = template.content.firstElementChild.cloneNode(true);
  item.querySelector(".name").value = name;
  item.querySelector(".command").value = command;
  item.querySelector(".seconds").value = seconds;
  item.querySelector(".remove").onclick = () => remove(item);
  item.querySelector(".row").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    item.querySelector(".command").focus();
  };
  // A result belongs to the command that gave it.
  item.querySelector(".command").oninput = () => show(item, { state: "waiting" });
  show(item, { state: "waiting" });
  list.append(item);
  return item;
}

function remove(item) {
  const neighbour = item.nextElementSibling ?? item.previousElementSibling;
  (neighbour?.querySelector(".remove") ?? document.querySelector("#add")).focus();
  item.remove();
  list.dispatchEvent(new Event("input", { bubbles: true }));
}

export function setSteps(steps) {
  list.replaceChildren();
  steps.forEach(addStep);
}

export function readSteps() {
  return [...list.children].map((item) => ({
    name: item.querySelector(".name").value,
    command: item.querySelector(".command").value,
    seconds: item.querySelector(".seconds").valueAsNumber,
  }));
}

export function showStep(index, report) {
  show(list.children[index], report);
  if (report.state === "running") list.children[index].scrollIntoView({ block: "nearest" });
}

/** Adds a remark to the running step, if there is one. */
export function remark(cause) {
  const item = list.querySelector("[data-state=running]");
  if (item) show(item, { state: "running", cause });
}

function show(item, { state, cause, exitCode, durationMs }) {
  const status = exitCode === undefined ? [] : [`exit ${exitCode}`, duration(durationMs)];
  item.dataset.state = state;
  item.querySelector(".state").textContent = state;
  item.querySelector(".detail").textContent = [cause, ...status].filter(Boolean).join(" · ");
}

function duration(ms) {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
