// Runs named steps in order in one shell.

// After these the shell is gone or still busy, so there is no way to keep going.
const FATAL = ["closed", "not-run", "start-failed", "unstoppable"];

/**
 * Runs `steps`, each `{command, timeoutMs}`, and never rejects. `onProgress(index, report)` gets
 * `{state, exitCode, durationMs, cause}`, where `state` is "running", "done", "failed" or
 * "skipped". When `signal` aborts, the running step is interrupted and the rest are skipped.
 * Resolves to each step's last report.
 */
export async function runWorkflow(client, steps, { keepGoing, signal, onProgress }) {
  const reports = [];
  let isOver = false;
  for (const [index, step] of steps.entries()) {
    let report = { state: "skipped" };
    if (!isOver && !signal.aborted) {
      onProgress(index, { state: "running" });
      report = await runStep(client, step, signal);
      isOver = FATAL.includes(report.code) || (report.state === "failed" && !keepGoing);
    }
    reports.push(report);
    onProgress(index, report);
  }
  return reports;
}

async function runStep(client, { command, timeoutMs }, signal) {
  try {
    const result = await client.executeCommand(command, timeoutMs, { signal });
    return { ...result, state: result.exitCode === 0 ? "done" : "failed" };
  } catch ({ code, message, result }) {
    // Stop came too late for this step.
    if (code === "cancelled" && result.exitCode === 0) return { ...result, state: "done" };
    return { ...result, state: code === "not-run" ? "skipped" : "failed", code, cause: message };
  }
}
