// The list of tasks, with its search and filters.

import { get, poll } from "./api.js";
import { alertBox, attempt, capital, cost, count, el, field, heading, number, redraw, select, table, taskLink, tokens, when } from "./dom.js";
import { hostName, hosts } from "./hosts.js";
import { nameOf, statusBadges, statusLine } from "./status.js";
import { startDialog } from "./start.js";

const pageSize = 25;
const refreshMs = 4000;
const typingMs = 200;
const types = ["", "review", "check", "resolve", "question", "decline", "reply", "describe", "refresh", "command"];
const statuses = ["", "queued", "running", "completed", "failed", "cancelled"];

const columns = [
  {
    title: "Task", class: "subject",
    cell: (task) => [
      el("a", { class: "clipped", href: taskLink(task.id) }, nameOf(task), task.title && el("span", {}, ` ${task.title}`)),
      el("div", { class: "muted detail" }, statusLine(task)),
    ],
  },
  { title: "Type", cell: (task) => capital(task.taskType) },
  { title: "Status", cell: statusBadges },
  { title: "Tokens", class: "numeric optional", cell: (task) => number(tokens(task.usage)) },
  { title: "Cost", class: "numeric optional", cell: (task) => cost(task.usage) },
  { title: "Created", class: "numeric muted", cell: (task) => when(task.createdAt) },
];

export async function listView(query, signal) {
  const retried = query.has("retried") && el("p", { class: "notice", role: "status" }, `${count(Number(query.get("retried")), "task")} queued again.`);
  // Earlier versions of the page wrote a repository and a number in the address.
  const oldSearch = [query.get("repo"), query.get("itemNumber")].filter(Boolean).join(query.has("repo") ? "#" : "");
  if (oldSearch) query.set("q", oldSearch);
  for (const name of ["retried", "repo", "itemNumber"]) query.delete(name);
  const remember = () => history.replaceState(history.state, "", `#/tasks?${query}`);
  remember();

  const alert = alertBox();
  const results = el("div", { class: "stack tasks" });
  let shown;
  const load = async () => {
    const asked = query;
    const page = await get(`tasks?limit=${pageSize}&${asked}`, signal).catch((error) => {
      // Rows that another search found would pass for the answer to this one.
      if (shown !== asked) results.replaceChildren();
      throw error;
    });
    if (asked !== query) return load();
    shown = asked;
    redraw(results, pageOf(page, asked));
  };
  const filter = (form) => {
    if (signal.aborted) return;
    query = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
    remember();
    attempt(alert, load);
  };
  await attempt(alert, load);
  if (signal.aborted) return [];
  poll(refreshMs, signal, () => attempt(alert, load));

  const dialog = startDialog();
  const start = el("button", { id: "start", class: "primary", onclick: () => dialog.showModal() }, "Start a task");
  return [heading("Tasks", start), retried, filters(query, filter), alert, results, dialog];
}

function filters(query, filter) {
  let typing;
  const after = (ms) => (event) => {
    event.preventDefault();
    clearTimeout(typing);
    typing = setTimeout(() => filter(form), ms);
  };
  const form = el("form", { class: "filters", role: "search", oninput: after(typingMs), onsubmit: after(0) },
    field("Search", el("input", {
      name: "q", type: "search", value: query.get("q") ?? "", placeholder: "Repository, title, #13 or a link", autocapitalize: "off", spellcheck: "false",
    })),
    hosts.length > 1 && field("Host", select("host", ["", ...hosts.map((one) => one.host)], query.get("host"), (key) => (key ? hostName(key) : "Any"))),
    field("Type", select("taskType", types, query.get("taskType"))),
    field("Status", select("status", statuses, query.get("status"))));
  return form;
}

function pageOf({ tasks, next }, query) {
  const link = (id, label, after) => {
    const target = new URLSearchParams(query);
    if (after) target.set("after", after);
    else target.delete("after");
    return el("a", { id, class: "button", href: `#/tasks?${target}` }, label);
  };
  const nothing = `${query}` ? "No task matches this search." : "No tasks yet. Open a pull request, or start a task here.";
  return [
    el("div", { class: "card flush" }, tasks.length ? table(columns, tasks) : el("p", { class: "empty" }, nothing)),
    el("div", { class: "actions" }, query.has("after") && link("newest", "Newest"), next && link("older", "Older", next)),
  ];
}
