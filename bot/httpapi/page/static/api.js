// The client of the task API. Addresses are relative, so any prefix works.

const tokenKey = `reviewkit-token:${location.pathname}`;
const reconnectMs = 1000;

// The API's refusals name its fields, which the page does not show.
const adviceByField = {
  host: "This server is not set up for that code host.",
  repo: "Write the repository as owner/name.",
  itemNumber: "There is no pull request with that number, or this server cannot read it.",
  q: "The search is too long.",
  "params.reviewTaskId": "This review is no longer stored. Start the resolve from the list of tasks.",
};
const badAddress = "This address is not valid. Choose Tasks or Usage above to start again.";

export const session = {
  token: () => sessionStorage.getItem(tokenKey),
  async signIn(token) {
    await send("tasks?limit=1", { token });
    sessionStorage.setItem(tokenKey, token);
    dispatchEvent(new Event("sessionchange"));
  },
  signOut(reason = "") {
    sessionStorage.removeItem(tokenKey);
    dispatchEvent(new CustomEvent("sessionchange", { detail: reason }));
  },
};

export const taskPath = (id) => `tasks/${encodeURIComponent(id)}`;
export const hasEnded = (status) => ["completed", "failed", "cancelled"].includes(status);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// poll calls an action now and then while the tab is in view, until the signal fires.
export async function poll(ms, signal, action) {
  for (await pause(ms); !signal.aborted; await pause(ms)) {
    if (!document.hidden) await action();
  }
}

export async function get(path, signal) {
  return (await send(path, { signal })).json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// download saves a file. A plain link cannot send the token.
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

let watching = false;

// watchForServer announces "reachable" once the server answers again.
async function watchForServer() {
  if (watching) return;
  watching = true;
  do await pause(reconnectMs);
  while (!await fetch("static/icon.svg").then((response) => response.ok, () => false));
  watching = false;
  dispatchEvent(new Event("reachable"));
}

function unreachable() {
  watchForServer();
  return Object.assign(new Error("The server cannot be reached."), { unreachable: true });
}

async function send(path, { token = session.token(), headers, ...init }) {
  const response = await fetch(`api/${path}`, { ...init, headers: { ...headers, Authorization: `Bearer ${token}` } })
    .catch((error) => {
      throw error.name === "AbortError" ? error : unreachable();
    });
  if (response.ok) return response;
  if (response.status === 401 && session.token()) session.signOut("You were signed out, because the server no longer accepts your token. It may have been changed.");
  const refusal = await response.json().catch(() => {
    // A proxy answers for a server that is down.
    if (response.status >= 502) throw unreachable();
    return { error: `The server answered ${response.status}.` };
  });
  const advice = refusal.field && (adviceByField[refusal.field] ?? badAddress);
  const message = response.status === 401 ? "That is not this server's API token." : advice || refusal.error;
  throw Object.assign(new Error(message), { status: response.status });
}

// follow yields a task's events until it ends, resuming after a lost connection.
// EventSource would do this, but cannot send the token in a header.
export async function* follow(id, signal, onConnection) {
  const headers = {};
  for (;;) {
    try {
      const response = await send(`${taskPath(id)}/events`, { signal, headers });
      onConnection(true);
      if (response.status === 204) return;
      let status;
      for await (const frame of frames(response.body)) {
        const [, revision, data] = /^id: (\d+)\ndata: (.*)$/s.exec(frame) ?? [];
        if (!data) continue;
        const event = { ...JSON.parse(data), revision: Number(revision) };
        headers["Last-Event-ID"] = revision;
        status = event.status;
        yield event;
      }
      if (hasEnded(status)) return;
    } catch (error) {
      if (signal.aborted || error.status < 500) throw error;
    }
    onConnection(false);
    await pause(reconnectMs);
  }
}

async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (rest + chunk.value).split("\n\n");
    rest = parts.pop();
    yield* parts;
  }
}
