// What outlasts the page: the steps, in this browser; and what a tab was doing, in that tab.

// A new format gets a new key, and reads the old ones.
const STEPS = "exitmark.steps.v1";
const VISIT = "exitmark.visit.v1";

/** Gives `{steps, keepGoing}`, or null if nothing is stored. Throws if it cannot be read. */
export function loadSteps() {
  const stored = JSON.parse(localStorage.getItem(STEPS));
  if (stored === null) return null;
  const isStep = (step) => typeof step?.name === "string" && typeof step.command === "string";
  if (!Array.isArray(stored.steps) || !stored.steps.every(isStep)) {
    throw new Error("they are not a list of steps");
  }
  return stored;
}

export function saveSteps(stored) {
  localStorage.setItem(STEPS, JSON.stringify(stored));
}

/** Calls `listener` when another tab has changed the steps. */
export function onStepsChanged(listener) {
  addEventListener("storage", ({ key }) => key === STEPS && listener());
}

/**
 * Notes that this tab has a shell, and gives the note that was there before, or null. `step` is the
 * `{index, name, command}` of the step that is in that shell, if one is.
 */
export function noteVisit(step) {
  try {
    const earlier = sessionStorage.getItem(VISIT);
    sessionStorage.setItem(VISIT, JSON.stringify({ step }));
    return JSON.parse(earlier);
  } catch {
    // Without storage, `loadSteps` has said so.
    return null;
  }
}
