// One task: its state and steps as they happen, its report, and its pull request's other tasks.

import { download, follow, get, hasEnded, poll, post, taskPath } from "./api.js";
import { alertBox, attempt, capital, cost, count, el, facts, heading, number, outsideLink, params, put, redraw, repoLink, taskLink, tokens, when } from "./dom.js";
import { hosts } from "./hosts.js";
import { progressPanel } from "./progress.js";
import { reportOf } from "./report.js";
import { retry, retryCause, startResolve } from "./start.js";
import { lastMessage, nameOf, numberOf, statusBadges, statusLine } from "./status.js";

const refreshMs = 2000;
const historySize = 10;

export async function taskView(id, signal) {
  let task = await get(taskPath(id), signal);
  const [alert, readAlert, streamAlert] = [alertBox(), alertBox(), alertBox()];
  const subtitle = el("div", { class: "subtitle" });
  const state = el("div", { role: "status" });
  const details = el("div", {});
  const report = el("div", { class: "stack" });
  const others = el("section", { class: "card stack", hidden: true });
  const progress = progressPanel();
  const button = (buttonId, label, action, style = false) => el("button", { id: buttonId, class: style, onclick: () => attempt(alert, action) }, label);

  // Cancel keeps its place and the focus when the task ends, so that a late click does nothing.
  const cancel = !hasEnded(task.status) && button("cancel", "Cancel task", async () => {
    if (cancel.ariaDisabled === "true") return;
    await post(`${taskPath(id)}/cancel`).finally(refresh);
  }, "danger");
  const offers = [
    [button("resolve", "Resolve this review…", () => startResolve(task, id), "primary"), canResolve],
    [button("retry", "Retry", () => retry(task), "primary"), canRetry],
    [button("retry-cause", "Retry all that failed this way…", () => retryCause(task)), (t) => canRetry(t) && t.cause && t.taskType !== "resolve"],
    [button("patch", "Download the patch", () => download(`${taskPath(id)}/patch`, "fixes.patch")), (t) => t.result?.resolve?.patch],
  ];
  const actions = el("div", { class: "actions start" }, offers.map(([offer]) => offer));

  let siblings = { tasks: [] };
  const draw = () => {
    redraw(subtitle, subtitleOf(task));
    redraw(state, stateOf(task));
    redraw(others, historyOf(siblings, task));
    others.hidden = siblings.tasks.every((other) => other.id === id);
    redraw(details, factsOf(task));
    if (cancel) cancel.ariaDisabled = hasEnded(task.status) || task.publishing === true;
    for (const [offer, applies] of offers) offer.hidden = !applies(task);
    actions.hidden = offers.every(([offer]) => offer.hidden);
    progress.show({ ...task.progress, status: task.status });
  };
  let reported = false;
  const showReport = async () => {
    if (reported || !task.result) return;
    put(report, reportOf(await get(`${taskPath(id)}/report`, signal)));
    reported = true;
  };
  const refresh = async () => {
    const latest = await get(taskPath(id), signal);
    if (latest.revision >= task.revision) task = latest;
    draw();
    await showReport();
  };
  // The history also tells of what events do not carry: usage, and changes after the end.
  const readHistory = async () => {
    const page = await get(`tasks?${params({ host: task.host, repo: task.repo, itemNumber: task.itemNumber, issue: task.issue, limit: historySize })}`, signal)
      .catch((error) => {
        // The API filters only by a name of the form owner/name.
        if (error.status === 400) return { tasks: [] };
        throw error;
      });
    siblings = page;
    draw();
    const listed = page.tasks.find((other) => other.id === id);
    const changed = listed ? listed.revision > task.revision || listed.retriedAs !== task.retriedAs : !hasEnded(task.status);
    await (changed ? refresh() : showReport());
  };
  draw();
  await attempt(readAlert, readHistory);
  poll(refreshMs, signal, () => attempt(readAlert, readHistory));

  attempt(streamAlert, async () => {
    let { revision, status } = task;
    for await (const event of follow(id, signal, progress.setConnected)) {
      progress.record(event);
      // The history of a task must not make it look as if it were at an earlier step.
      if (event.revision <= revision) continue;
      ({ revision, status } = event);
      progress.show(event);
      if (status !== task.status || event.step !== task.progress.step) await refresh().catch(() => {});
    }
    draw();
    progress.end(status);
  });

  if (signal.aborted) return [];
  return [
    heading(`${capital(task.taskType)} of ${nameOf(task)}`, cancel), subtitle, alert, readAlert, streamAlert,
    el("section", { class: "card stack outcome" }, state, actions, details),
    el("div", { class: "columns" }, el("div", { class: "stack results" }, report, progress.output), el("div", { class: "stack" }, progress.steps, others)),
  ];
}

const canResolve = (task) => task.taskType === "review" && task.status === "completed";
const canRetry = (task) => ["failed", "cancelled"].includes(task.status) && !task.retriedAs;

function subtitleOf(task) {
  return [
    task.title && el("p", {}, task.title),
    el("div", { class: "links" },
      outsideLink(task.url, `Open ${numberOf(task)}`),
      el("a", { href: repoLink(task) }, "Usage and lessons")),
  ];
}

function stateOf(task) {
  const failed = task.status === "failed";
  return [
    el("p", {}, statusBadges(task), " ", failed ? lastMessage(task) : statusLine(task)),
    task.publishing && !hasEnded(task.status) && el("p", { class: "muted" }, "It is publishing, so it is too late to cancel."),
    failed && el("p", { class: "alert" }, capital(task.error)),
  ];
}

function factsOf(task) {
  const { comments, summary, resolved, commits, branch, atLeast } = task.posted ?? {};
  const posted = [comments && count(comments, "comment"), summary && "the summary", resolved && `${count(resolved, "thread")} resolved`, atLeast && "possibly more"]
    .filter(Boolean).join(", ");
  const link = (id, label) => el("a", { href: taskLink(id) }, label);
  return facts([
    posted && ["Posted", capital(posted)],
    commits && ["Pushed", [`${commits.map((sha) => sha.slice(0, 7)).join(", ")} to `, el("code", {}, branch)]],
    ["Created", when(task.createdAt)],
    task.attempts > 1 && ["Attempts", number(task.attempts)],
    ["Tokens", number(tokens(task.usage))],
    ["Cost", cost(task.usage)],
    ["Model calls", number(task.usage.calls)],
    task.usage.models && ["Answered by", task.usage.models.join(", ")],
    task.parentId && ["Follows", link(task.parentId, "The review")],
    task.retryOf && ["Repeats", link(task.retryOf, "The earlier task")],
    task.retriedAs && ["Retried as", link(task.retriedAs, "A later task")],
  ]);
}

function historyOf({ tasks, next }, task) {
  return [
    el("h2", {}, `Tasks of ${numberOf(task)}`),
    el("ol", { class: "history" }, tasks.map((other) => el("li", {},
      el("a", { href: taskLink(other.id), "aria-current": other.id === task.id && "page" },
        capital(other.taskType), statusBadges(other.id === task.id ? task : other)[0], when(other.createdAt))))),
    next && el("div", { class: "links" }, el("a", { href: `#/tasks?${params({ q: task.repo + numberOf(task), host: hosts.length > 1 && task.host })}` }, "Show all")),
  ];
}
