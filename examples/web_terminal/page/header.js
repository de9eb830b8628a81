// The page's header, which shows the state of the connection and one notice for the person.

const connection = document.querySelector("#link");
const notice = document.querySelector("#notice");

/** `state` is "connecting", "live" or "ended". */
export function showConnection(state, text = state) {
  connection.textContent = text;
  connection.dataset.state = state;
}

export function hasShellEnded() {
  return connection.dataset.state === "ended";
}

/** Replaces the notice. `tone` is "error" or "note". */
export function notify(text, tone = "error") {
  notice.textContent = text;
  notice.dataset.tone = tone;
}

export function hasNotice() {
  return notice.textContent !== "";
}

/**
 * Asks the server why it would give no shell, since a browser does not say why a WebSocket failed.
 * Resolves to `{text, advice}`, or to null if the server would give one.
 */
export async function fetchRefusal() {
  try {
    const answer = await fetch(`/seat${location.search}`);
    return answer.ok ? null : { text: "the server refuses", advice: await answer.text() };
  } catch {
    const advice = "Start it again, and open the address that it prints.";
    return { text: "the server has stopped", advice };
  }
}
