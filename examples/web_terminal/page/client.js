// A client for the exitmark protocol over a WebSocket. It needs no other file, and no page.

const MAX_MESSAGE = 1 << 20;
// The default limit on a result's output, in UTF-16 units. It is half of Chromium's longest string.
const OUTPUT_LIMIT = 1 << 28;
// A server that sends nothing for this long after a ping is taken to be gone.
const HEARTBEAT_MS = 15_000;

/**
 * Why a command has no result. `code` is the protocol's error code, or "closed" if the connection
 * ended. `result` has the output so far and, if an interrupt ended the command, its status.
 */
export class CommandError extends Error {
  constructor(code, message, result = {}) {
    super(message);
    Object.assign(this, { name: "CommandError", code, result });
  }
}

/** One shell. Once it or its connection has ended, make a new client. */
export class ShellClient {
  #socket;
  #handlers;
  #unsent = [];
  #commands = new Map();
  #lastId = 0;
  #heartbeat;
  #isPingUnanswered = false;
  #isOpen = false;
  // Why nothing more can be sent: `{code, text}`.
  #ending = null;

  /**
   * Every handler is optional.
   * - `onOpen()`: the server has taken what was sent while connecting, and refused none of it.
   * - `onOutput(text)`: text for the terminal. If it returns a promise, the shell waits for it.
   * - `onAwaitingInput({prompt, secret, certain})`: a command waits for keys.
   * - `onComplete({exitCode, interrupted})`: a command has ended, after all of its output.
   * - `onError(text)`: something went wrong that concerns no command.
   * - `onEnd(text, code)`: the shell or the connection has ended, or never began.
   */
  constructor(url, handlers = {}) {
    this.#handlers = handlers;
    const paced = new URL(url);
    paced.searchParams.set("paced", "1");
    this.#socket = new WebSocket(paced);
    this.#socket.onopen = () => {
      this.#unsent.splice(0).forEach((json) => this.#socket.send(json));
      this.#trySend({ type: "ping" });
    };
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ reason }) => this.#end("closed", reason || "the connection is closed");
    this.#heartbeat = setInterval(() => this.#checkServer(), HEARTBEAT_MS);
  }

  /**
   * Runs a command, and resolves to `{exitCode, durationMs, cwd, output, interrupted}` whatever its
   * exit code. At its time-out (default: the server's) the command is interrupted, and the promise
   * rejects once it has ended. It rejects with a `CommandError`. Every option may be left out.
   * - `signal`: interrupts the command when it aborts.
   * - `queueTimeoutMs`: limits the command's wait for the shell.
   * - `onRunning()`: the command has started, or has stopped waiting for input by itself.
   * - `onOutput(text)`: takes the output as it arrives, and `output` stays empty.
   * - `outputLimit`: with more output than this, the promise rejects when the command has ended.
   */
  executeCommand(command, timeoutMs, options = {}) {
    const { signal, queueTimeoutMs, onRunning, onOutput, outputLimit = OUTPUT_LIMIT } = options;
    return new Promise((resolve, reject) => {
      if (signal?.aborted) throw new CommandError("cancelled", "stopped");
      // JSON would turn NaN and Infinity into null, which means the default.
      if ([timeoutMs, queueTimeoutMs].some((ms) => ms != null && !Number.isFinite(ms))) {
        throw new CommandError("bad-message", "the time-out must be a finite number");
      }
      const commandId = String(++this.#lastId);
      const limits = { timeoutMs, queueTimeoutMs };
      this.#send({ type: "command", command, commandId, ...limits, reportRunning: true });
      const abort = () => this.#stop(commandId, "cancelled", "stopped");
      signal?.addEventListener("abort", abort);
      const forget = () => signal?.removeEventListener("abort", abort);
      const callbacks = { resolve, reject, forget, onRunning, onOutput };
      this.#commands.set(commandId, { ...callbacks, output: "", outputLimit });
    });
  }

  /** Types raw keys. */
  input(data) {
    this.#trySend({ type: "input", data });
  }

  /** Sets the terminal's size. */
  resize(cols, rows) {
    this.#trySend({ type: "resize", cols, rows });
  }

  /** Stops whatever holds the shell, a command typed by hand included. */
  interrupt() {
    this.#trySend({ type: "interrupt" });
  }

  /** Ends the connection, and with it the shell. */
  close() {
    this.#end("closed", "the connection is closed");
  }

  // The server cannot read the id of a message that is too long or not Unicode, so its refusal
  // would settle no promise. Such messages are refused here.
  #send(message) {
    if (this.#ending) throw new CommandError(this.#ending.code, this.#ending.text);
    const json = JSON.stringify({ ...message, sessionId: "terminal" }, (_, value) => {
      if (typeof value !== "string" || !/\p{Surrogate}/u.test(value)) return value;
      throw new CommandError("bad-message", "the text holds half of a surrogate pair");
    });
    if (new TextEncoder().encode(json).length > MAX_MESSAGE) {
      throw new CommandError("too-large", `the message is over the limit of ${MAX_MESSAGE} bytes`);
    }
    if (this.#socket.readyState === WebSocket.CONNECTING) this.#unsent.push(json);
    else this.#socket.send(json);
  }

  // Sends a message that has no promise to reject, so a failure goes to `onError`.
  #trySend(message) {
    try {
      if (!this.#ending) this.#send(message);
    } catch (error) {
      this.#handlers.onError?.(error.message);
    }
  }

  #receive(message) {
    this.#isPingUnanswered = false;
    const { type, commandId, code } = message;
    if (code === "start-failed") return this.#end(code, message.error);
    if (!this.#isOpen) this.#handlers.onOpen?.();
    this.#isOpen = true;
    if (type === "output") {
      this.#output(message);
    } else if (type === "running") {
      const command = this.#commands.get(commandId);
      if (!command?.stopped) command?.onRunning?.();
    } else if (type === "command-complete") {
      const { exitCode, durationMs, cwd, interrupted = false } = message;
      this.#settle(commandId, { status: { exitCode, durationMs, cwd, interrupted } });
      this.#handlers.onComplete?.({ exitCode, interrupted });
    } else if (type === "awaiting-input") {
      this.#handlers.onAwaitingInput?.(message);
    } else if (type === "exit") {
      // Every command that the shell knew of has been answered before this.
      const cause = message.signal ?? `exit code ${message.exitCode}`;
      this.#end("not-run", `the shell ended with ${cause}`);
    } else if (type === "error" && commandId === undefined) {
      this.#handlers.onError?.(message.error);
    } else if (type === "error" && code === "timeout") {
      this.#stop(commandId, code, "timed out");
    } else if (type === "error") {
      this.#settle(commandId, { failure: { code, text: message.error } });
    }
  }

  async #output({ data, commandId }) {
    const command = this.#commands.get(commandId);
    try {
      if (command?.onOutput) command.onOutput(data);
      else if (command) collect(command, data);
      await this.#handlers.onOutput?.(data);
    } finally {
      // An empty frame tells the server that it may send more.
      if (!this.#ending) this.#socket.send(new Uint8Array());
    }
  }

  // The server always answers an interrupt: with a status, "cancelled" or "unstoppable".
  #stop(commandId, code, text) {
    const command = this.#commands.get(commandId);
    if (!command) return;
    command.stopped ??= { code, text };
    this.#trySend({ type: "interrupt", commandId });
  }

  #settle(commandId, { status, failure }) {
    const command = this.#commands.get(commandId);
    if (!command) return;
    this.#commands.delete(commandId);
    command.forget();
    const result = { ...status, output: command.output };
    // The server says only "cancelled". This client knows whether a time-out was the reason.
    const stopped = !failure || failure.code === "cancelled" ? command.stopped : undefined;
    const cause = stopped ?? failure ?? command.overflow;
    if (cause) command.reject(new CommandError(cause.code, cause.text, result));
    else command.resolve(result);
  }

  #checkServer() {
    if (this.#isPingUnanswered) return this.#end("closed", "the server does not answer");
    this.#isPingUnanswered = true;
    this.#trySend({ type: "ping" });
  }

  #end(code, text) {
    if (this.#ending) return;
    this.#ending = { code: code === "closed" ? "not-run" : code, text };
    clearInterval(this.#heartbeat);
    this.#socket.close();
    for (const id of this.#commands.keys()) this.#settle(id, { failure: { code, text } });
    this.#handlers.onEnd?.(text, code);
  }
}

// Adds to a command's output, until the next piece would take it past its limit.
function collect(command, text) {
  if (command.output.length + text.length > command.outputLimit) {
    const cause = `the output is over the limit of ${command.outputLimit} UTF-16 units`;
    command.overflow = { code: "too-large", text: cause };
  }
  if (!command.overflow) command.output += text;
}
