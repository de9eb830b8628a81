// Runs named steps in order in one shell.

// After these the shell is gone or still busy, so there is no way to keep going.
const FATAL = ["closed", "not-run", "queue-timeout", "start-failed", "unstoppable"];
// A step's state by the code of its error. Any other error is a failure.
const STATES = {
  cancelled: "cancelled",
  closed: "cut off",
  "not-run": "skipped",
  "queue-timeout": "not run",
  "start-failed": "not run",
};
// Every step waits a moment for its turn, which is not worth showing.
const NOTICEABLE_MS = 250;

/**
 * Runs `steps`, each `{command, seconds}`, and never rejects. `onProgress(index, report)` gets
 * `{state, exitCode, durationMs, code, cause}`, where `state` is "waiting for the terminal" or
 * "running", and at last one that `summarize` counts. When `signal` aborts, the running step is
 * interrupted and the rest are skipped. Resolves to each step's last report.
 */
export async function runWorkflow(client, steps, { keepGoing, signal, onProgress }) {
  const reports = [];
  let isOver = false;
  for (const [index, step] of steps.entries()) {
    let report = { state: "skipped" };
    if (!isOver && !signal.aborted) {
      report = await runStep(client, step, signal, (state) => onProgress(index, { state }));
      isOver = FATAL.includes(report.code) || (report.state === "failed" && !keepGoing);
    }
    reports.push(report);
    onProgress(index, report);
  }
  return reports;
}

/** Such as "3 done, 1 failed". */
export function summarize(reports) {
  const states = ["done", "failed", "cancelled", "cut off", "not run", "skipped"];
  const counts = states.flatMap((state) => {
    const count = reports.filter((report) => report.state === state).length;
    return count ? [`${count} ${state}`] : [];
  });
  return counts.join(", ") || "No steps";
}

async function runStep(client, { command, seconds }, signal, onState) {
  const timeoutMs = seconds * 1000;
  const waiting = setTimeout(onState, NOTICEABLE_MS, "waiting for the terminal");
  const onRunning = () => {
    clearTimeout(waiting);
    onState("running");
  };
  try {
    const options = { signal, onRunning, queueTimeoutMs: timeoutMs };
    const result = await client.executeCommand(command, timeoutMs, options);
    return { ...result, state: result.exitCode === 0 ? "done" : "failed" };
  } catch ({ code, message, result }) {
    // Stop came too late for this step.
    if (code === "cancelled" && result.exitCode === 0) return { ...result, state: "done" };
    const cause = code === "cancelled" ? undefined : message;
    return { ...result, state: STATES[code] ?? "failed", code, cause };
  } finally {
    clearTimeout(waiting);
  }
}
