// The client of the task API. Addresses are relative, so any prefix works.

const tokenKey = `reviewkit-token:${location.pathname}`;
const reconnectMs = 1000;

export const session = {
  token: () => sessionStorage.getItem(tokenKey),
  async signIn(token) {
    await send("tasks?limit=1", { token });
    sessionStorage.setItem(tokenKey, token);
    dispatchEvent(new Event("sessionchange"));
  },
  signOut() {
    sessionStorage.removeItem(tokenKey);
    dispatchEvent(new Event("sessionchange"));
  },
};

export const taskPath = (id) => `tasks/${encodeURIComponent(id)}`;
export const hasEnded = (status) => ["completed", "failed", "cancelled"].includes(status);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function get(path, signal) {
  return (await send(path, { signal })).json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

async function send(path, { token = session.token(), headers, ...init }) {
  const response = await fetch(`api/${path}`, { ...init, headers: { ...headers, Authorization: `Bearer ${token}` } })
    .catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
    });
  if (response.ok) return response;
  if (response.status === 401 && session.token()) session.signOut();
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  const message = response.status === 401 ? "That is not this server's API token." : refusal.error;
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
        const event = JSON.parse(data);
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
