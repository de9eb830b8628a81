// A client for the exitmark protocol over a WebSocket. It needs no other file, and no page.

const MAX_MESSAGE = 1 << 20;
// A result keeps the end of its command's output, up to this many UTF-16 units.
const MAX_OUTPUT = 1 << 20;
// A server that says nothing for a whole beat after a ping is taken to be gone.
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
      this.#tell({ type: "ping" });
    };
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ reason }) => this.#end("closed", reason || "the connection is closed");
    this.#heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);
  }

  /**
   * Runs a command, and resolves to `{exitCode, durationMs, cwd, output, truncated}` whatever its
   * exit code. At its time-out (default: the server's), or when `signal` aborts, the command is
   * interrupted, and the promise rejects once it has ended. It rejects with a `CommandError`.
   * `queueTimeoutMs` limits its wait for the shell. `onRunning()` is called when it starts, and
   * when it stops waiting for input by itself.
   */
  executeCommand(command, timeoutMs, { signal, queueTimeoutMs, onRunning } = {}) {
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
      this.#commands.set(commandId, { resolve, reject, forget, onRunning, output: "", length: 0 });
    });
  }

  /** Types raw keys. */
  input(data) {
    this.#tell({ type: "input", data });
  }

  /** Sets the terminal's size. */
  resize(cols, rows) {
    this.#tell({ type: "resize", cols, rows });
  }

  /** Stops whatever holds the shell, a command typed by hand included. */
  interrupt() {
    this.#tell({ type: "interrupt" });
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

  #tell(message) {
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
      const { exitCode, durationMs, cwd } = message;
      this.#settle(commandId, { status: { exitCode, durationMs, cwd } });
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
    if (command) {
      command.length += data.length;
      command.output += data;
      if (command.output.length > 2 * MAX_OUTPUT) command.output = tail(command.output);
    }
    try {
      await this.#handlers.onOutput?.(data);
    } finally {
      if (!this.#ending) this.#socket.send(new Uint8Array());
    }
  }

  // The server always answers an interrupt: with a status, "cancelled" or "unstoppable".
  #stop(commandId, code, text) {
    const command = this.#commands.get(commandId);
    if (!command) return;
    command.stopped ??= { code, text };
    this.#tell({ type: "interrupt", commandId });
  }

  #settle(commandId, { status, failure }) {
    const command = this.#commands.get(commandId);
    if (!command) return;
    this.#commands.delete(commandId);
    command.forget();
    const output = tail(command.output);
    const result = { ...status, output, truncated: output.length < command.length };
    // Why it was cancelled says more than that it was.
    const cause = failure && failure.code !== "cancelled" ? failure : (command.stopped ?? failure);
    if (cause) command.reject(new CommandError(cause.code, cause.text, result));
    else command.resolve(result);
  }

  #beat() {
    if (this.#isPingUnanswered) return this.#end("closed", "the server does not answer");
    this.#isPingUnanswered = true;
    this.#tell({ type: "ping" });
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

function tail(text) {
  return text.slice(-MAX_OUTPUT).replace(/^\p{Surrogate}/u, "");
}
