// Runs steps in order in one shell, and decides what each step's result is.
//
// A step's progress is given as a report: `{state, cause, exitCode, durationMs, code}`. `cause` is
// a text for the person, and `code` is that of a `CommandError`.

import { SuspensionDetector } from "./suspension.js";

// The states in which a step ends, in the order of the summary.
const FINAL_STATES = ["done", "failed", "cancelled", "cut off", "not run", "skipped"];
// A step's state by the code of its error. Any other error is a failure.
const STATE_BY_CODE = {
  cancelled: "cancelled",
  closed: "cut off",
  "not-run": "skipped",
  "queue-timeout": "not run",
  "start-failed": "not run",
};
// Every step waits a moment for its turn, which is not worth showing.
const NOTICEABLE_MS = 250;

const FREE_THE_TERMINAL =
  "Quit the program that you started in the terminal. If it is another shell, type exit.";
const RESUME_OR_STOP = "Resume continues it, and Stop ends it.";
const PARTLY_RESUMED = "its program has finished, but the rest of the step may not have run";
const LEFT_SUSPENDED = "its program may still be suspended; type jobs to see";
const SKIPPED = { state: "skipped" };
const CUT_OFF = { state: "cut off", cause: "its result is unknown" };

/** One run of the steps. `onProgress(step, report)` is called at each change of a step's state. */
export class Run {
  #client;
  #keepGoing;
  #onProgress;
  #stopper = new AbortController();
  #step;
  #state;
  #detector;
  // Ends the wait of a suspended step.
  #wake;
  #hasCtrlC = false;
  #hasTypedWhileSuspended = false;

  constructor(client, steps, { keepGoing, onProgress }) {
    this.#client = client;
    this.steps = steps;
    this.#keepGoing = keepGoing;
    this.#onProgress = onProgress;
  }

  get isStopping() {
    return this.#stopper.signal.aborted;
  }

  get isSuspended() {
    return this.#state === "suspended";
  }

  /** Resolves when every step has its final report. It never rejects. */
  async start() {
    let goesOn = true;
    for (this.#step of this.steps) {
      const isSkipped = !goesOn || this.isStopping || this.#hasCtrlC;
      // Running a step rejects only if the shell cannot be asked about a suspended job.
      const report = isSkipped ? SKIPPED : await this.#runStep().catch(reportOfUnknown);
      // A step that cannot be stopped still holds the shell.
      const mayFail = this.#keepGoing && report.code !== "unstoppable";
      goesOn = report.state === "done" || (report.state === "failed" && mayFail);
      this.#report(report);
    }
  }

  /** Interrupts the current step, and skips the rest. */
  stop() {
    this.#stopper.abort();
    this.#wake?.();
  }

  /** Continues a suspended step. */
  resume() {
    this.#wake?.();
  }

  /** Tells the run what the person has typed into the terminal. */
  onKeys(keys) {
    this.#detector?.onKeys(keys);
    // The step may end just before the key reaches it, and the run must stop all the same.
    this.#hasCtrlC ||= this.#state === "running" && keys.includes("\x03");
    this.#hasTypedWhileSuspended ||= this.isSuspended && /[\r\n]/.test(keys);
  }

  async #runStep() {
    let report = await this.#execute(this.#step.command, this.#stopper.signal);
    let isWhole = true;
    for (;;) {
      const job = await this.#detector.findSuspendedJob(this.#client, report);
      if (!job) break;
      await this.#waitWhileSuspended();
      if (this.isStopping) return this.#endSuspendedJob(job);
      const earlierMs = report.durationMs;
      report = await this.#execute("fg", this.#stopper.signal);
      report.durationMs += earlierMs;
      isWhole &&= this.#detector.hasResumedWholeStep();
    }
    if (isWhole || report.state === "cancelled") return report;
    return report.state === "done" ? { ...CUT_OFF, cause: PARTLY_RESUMED } : CUT_OFF;
  }

  async #waitWhileSuspended() {
    this.#hasTypedWhileSuspended = false;
    if (this.isStopping) return;
    await new Promise((resolve) => {
      this.#wake = resolve;
      this.#report({ state: "suspended", cause: RESUME_OR_STOP });
    });
  }

  // An interrupt reaches only the foreground, so the job is brought there first.
  async #endSuspendedJob({ isOwn }) {
    // `fg` takes the latest job, which must not be ended if it could be the person's own.
    const mayBeAnother = !isOwn || this.#hasTypedWhileSuspended;
    if (mayBeAnother) return { state: "cancelled", cause: LEFT_SUSPENDED };
    const stopper = new AbortController();
    const { state } = await this.#execute("fg", stopper.signal, () => stopper.abort());
    return { state: "cancelled", cause: state === "cancelled" ? undefined : LEFT_SUSPENDED };
  }

  async #execute(command, signal, onOutput) {
    const timeoutMs = this.#step.seconds * 1000;
    const waiting = { state: "waiting for the terminal", cause: FREE_THE_TERMINAL };
    const timer = setTimeout(() => this.#report(waiting), NOTICEABLE_MS);
    this.#detector = new SuspensionDetector(this.#step.command);
    const options = {
      signal,
      queueTimeoutMs: timeoutMs,
      onRunning: () => {
        clearTimeout(timer);
        this.#report({ state: "running" });
      },
      onOutput: (text) => {
        this.#detector.onOutput(text);
        onOutput?.();
      },
    };
    const promise = this.#client.executeCommand(command, timeoutMs, options);
    return promise.then(reportOfResult, reportOfError).finally(() => clearTimeout(timer));
  }

  #report(report) {
    this.#state = report.state;
    this.#onProgress(this.#step, report);
  }
}

function reportOfResult({ exitCode, durationMs, interrupted }) {
  // Many programs answer Ctrl-C by exiting with 0, though they have not done their work.
  const state = interrupted ? "cancelled" : exitCode === 0 ? "done" : "failed";
  return { state, exitCode, durationMs, interrupted };
}

function reportOfError({ code, message, result }) {
  const state = STATE_BY_CODE[code] ?? "failed";
  // The step's own result tells whether Stop reached it or came too late.
  if (code === "cancelled") return "exitCode" in result ? reportOfResult(result) : { state };
  const cause = code === "queue-timeout" ? `${message}. ${FREE_THE_TERMINAL}` : message;
  return { ...reportOfResult(result), state, code, cause };
}

function reportOfUnknown({ message }) {
  return { ...CUT_OFF, cause: `${CUT_OFF.cause}: ${message}` };
}

/** Whether a step was in the shell when its page or its connection went away. */
export function wasCutOff({ state, code }) {
  return code === "closed" || (state !== "waiting" && !FINAL_STATES.includes(state));
}

/** Returns the final report for a step whose page went away while it showed `report`. */
export function reportAfterReload(report) {
  if (wasCutOff(report)) return CUT_OFF;
  return report.state === "waiting" ? SKIPPED : report;
}

/** Counts the reports by state, as in "3 done, 1 failed". */
export function summarize(reports) {
  const counts = FINAL_STATES.flatMap((state) => {
    const count = reports.filter((report) => report.state === state).length;
    return count ? [`${count} ${state}`] : [];
  });
  return counts.join(", ") || "No steps";
}
