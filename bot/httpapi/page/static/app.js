// Picks the view that the address names. A view is given a signal that fires when it is left.

import { session } from "./api.js";
import { alertBox, attempt, capital, el, field, heading, put } from "./dom.js";
import { loadHosts } from "./hosts.js";
import { listView } from "./list.js";
import { taskView } from "./task.js";
import { usageView } from "./usage.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let current = new AbortController();

// The browser would restore a scroll position before the view has its content. So each
// entry of the history is given a key, and its position is kept here.
history.scrollRestoration = "manual";
const positions = new Map();
let entry;

function signInView(reason) {
  const alert = alertBox(reason);
  const token = el("input", {
    type: "password", name: "token", required: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", title: "Printable ASCII, without spaces", "data-focus": true,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(alert, () => session.signIn(token.value.trim()));
  };
  return el("form", { class: "card stack sign-in", onsubmit },
    heading("Sign in"),
    el("p", { class: "muted" }, "Enter this server's API token. It is kept in this tab until you close it."),
    field("API token", token), alert, el("button", { class: "primary" }, "Sign in"));
}

async function view(path, query, signal) {
  await loadHosts(signal);
  const [, section, id] = path.split("/");
  if (section === "usage") return usageView(query, signal);
  return id ? taskView(decodeURIComponent(id), signal) : listView(query, signal);
}

async function show(event) {
  if (entry) positions.set(entry, scrollY);
  entry = null;
  if (!history.state) history.replaceState(Math.random(), "");
  current.abort();
  const { signal } = (current = new AbortController());
  const [path, query] = (location.hash || "#/tasks").split("?");
  nav.hidden = !session.token();
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = path.startsWith(link.hash) ? "page" : null;
  let content;
  try {
    content = session.token() ? await view(path, new URLSearchParams(query), signal) : signInView(event?.detail);
  } catch (error) {
    if (signal.aborted) return;
    if (error.unreachable) addEventListener("reachable", show, { signal });
    content = [heading("This page could not be shown", el("button", { onclick: show }, "Try again")), alertBox(capital(error.message))];
  }
  if (signal.aborted) return;
  put(main, content);
  entry = history.state;
  scrollTo(0, positions.get(entry) ?? 0);
  (main.querySelector("[data-focus]") ?? main.querySelector("h1")).focus({ preventScroll: true });
}

document.querySelector("#sign-out").addEventListener("click", () => session.signOut());
addEventListener("hashchange", show);
addEventListener("sessionchange", show);
show();
