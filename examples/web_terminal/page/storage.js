// Saves what must survive a reload. The steps go in `localStorage`, which all tabs share. The
// results go in `sessionStorage`, because each tab has its own shell and so its own results.

// Each format has its own key. Version 2 gave every step an id. Version 1 is read until the first
// edit, and is never changed.
const STEPS = "exitmark.steps.v2";
const STEPS_V1 = "exitmark.steps.v1";
const UNREADABLE_STEPS = "exitmark.steps.unreadable";
const RESULTS = "exitmark.results.v1";

/** Returns `{steps, keepGoing}`, or null if nothing is stored. Throws if it cannot be read. */
export function loadSteps() {
  const json = localStorage.getItem(STEPS);
  if (json === null) return loadVersion1();
  try {
    return parseSteps(json, ["id", "name", "command"]);
  } catch (error) {
    // The next edit will overwrite this text, which a person may still be able to repair.
    localStorage.setItem(UNREADABLE_STEPS, json);
    throw new Error(`${error.message}. A copy is in localStorage["${UNREADABLE_STEPS}"].`);
  }
}

function loadVersion1() {
  const json = localStorage.getItem(STEPS_V1);
  if (json === null) return null;
  const stored = parseSteps(json, ["name", "command"]);
  return { ...stored, steps: withIds(stored.steps) };
}

function parseSteps(json, textFields) {
  const stored = JSON.parse(json);
  const isStep = (step) => textFields.every((field) => typeof step?.[field] === "string");
  if (!Array.isArray(stored?.steps) || !stored.steps.every(isStep)) {
    throw new Error("they are not a list of steps");
  }
  return stored;
}

/** Gives each step its position as its id, so that every tab arrives at the same ids. */
export function withIds(steps) {
  return steps.map((step, index) => ({ ...step, id: String(index) }));
}

export function saveSteps(stored) {
  localStorage.setItem(STEPS, JSON.stringify(stored));
}

/** Calls `listener` when another tab has changed the steps. */
export function onStepsChanged(listener) {
  addEventListener("storage", ({ key }) => key === STEPS && listener());
}

/** Returns what `saveResults` last saved in this tab, or null. */
export function loadResults() {
  try {
    return JSON.parse(sessionStorage.getItem(RESULTS));
  } catch {
    // If the browser allows no storage, the page has already said so about the steps.
    return null;
  }
}

export function saveResults(results) {
  // If the new results do not fit, the old ones must not be shown in their place.
  sessionStorage.removeItem(RESULTS);
  sessionStorage.setItem(RESULTS, JSON.stringify(results));
}
