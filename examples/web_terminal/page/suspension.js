// Works out whether Ctrl-Z suspended a step's program, and whether `fg` resumed the whole step.
//
// A shell does not pause a command line. It suspends only the program that is running, and goes on
// without it. In bash, `a; b` then runs `b` at once, and `a && b` never runs it. A step can
// therefore end with any exit code while its program is still there, and the shell has to be asked.

const CTRL_Z = "\x1a";
// 128 plus the number of SIGTSTP or SIGSTOP, on Linux, macOS and the BSDs.
const SUSPENDED_CODES = [145, 146, 147, 148];
// The locale keeps the answer in English.
const LIST_JOBS = "LC_ALL=C jobs";
const LIST_JOBS_TIMEOUT_MS = 30_000;
// A line of that answer for a suspended job, which ends with the job's command.
const SUSPENDED_JOB = /^[[\]\d\s.%+-]*(?:stopped|suspended)(?: ?\(.*?\))?\s+(.*)/gim;
// How much of the start of the output is kept to read what `fg` prints, in UTF-16 units.
const MAX_KEPT = 16_384;

/** Watches the keys and the output of one command that runs on behalf of a step. */
export class SuspensionDetector {
  #stepCommand;
  #output = "";
  #hasCtrlZ = false;

  constructor(stepCommand) {
    this.#stepCommand = stepCommand;
  }

  onKeys(keys) {
    this.#hasCtrlZ ||= keys.includes(CTRL_Z);
  }

  onOutput(text) {
    this.#output += text.slice(0, MAX_KEPT - this.#output.length);
  }

  /**
   * Resolves to `{isOwn}` if the command may have left a suspended job, and otherwise to null.
   * `isOwn` is false if the job could also be one that the person suspended earlier.
   */
  async findSuspendedJob(client, { exitCode, interrupted, code }) {
    // The last resort of an interrupt is to suspend a remote program, and then kill it.
    const hasCode = SUSPENDED_CODES.includes(exitCode) && !interrupted;
    // After Ctrl-Z, fish reports no status that can be trusted.
    const hasEnded = exitCode !== undefined || code === "unknown-status";
    if (!hasEnded || !(this.#hasCtrlZ || hasCode)) return null;
    const options = { queueTimeoutMs: LIST_JOBS_TIMEOUT_MS };
    const { output } = await client.executeCommand(LIST_JOBS, LIST_JOBS_TIMEOUT_MS, options);
    const jobs = [...output.matchAll(SUSPENDED_JOB)].map((match) => withoutSpaces(match[1]));
    if (jobs.length === 0) return null;
    const isPartOfStep = (job) => withoutSpaces(this.#stepCommand).includes(job);
    return { isOwn: (this.#hasCtrlZ && hasCode) || jobs.every(isPartOfStep) };
  }

  /**
   * Whether the command was a `fg` of the whole step. Only then is its status the step's. `fg` first
   * prints its job's command. zsh and fish add words of their own and so never match, which is
   * right, because their `fg` gives 0 for a step's program that failed.
   */
  hasResumedWholeStep() {
    const lines = this.#output.split("\n", this.#stepCommand.trim().split("\n").length);
    return withoutSpaces(lines.join("")) === withoutSpaces(this.#stepCommand);
  }
}

// A shell prints a command with its own spacing.
function withoutSpaces(text) {
  return text.replace(/\s/g, "");
}
