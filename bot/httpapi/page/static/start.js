// Starting and retrying tasks. Whatever may push is confirmed first.

import { get, post, taskPath } from "./api.js";
import { alertBox, attempt, capital, el, field, params, select, taskLink } from "./dom.js";
import { hostName, hosts, nounOf } from "./hosts.js";
import { nameOf } from "./status.js";

const open = (task) => { location.hash = taskLink(task.id); };

// confirmed asks a question. The focus starts on the button that declines.
function confirmed(question, paragraphs, yes) {
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    // The second half of a double click may land here, and is no answer.
    const accept = (event) => event.detail > 1 || dialog.close("yes");
    const dialog = el("dialog", { id: "confirm", class: "card", role: "alertdialog", "aria-labelledby": "question", onclose },
      el("div", { class: "stack" },
        el("h2", { id: "question" }, question),
        paragraphs.filter(Boolean).map((paragraph) => el("p", {}, paragraph)),
        el("div", { class: "actions" },
          el("button", { id: "no", autofocus: true, onclick: () => dialog.close() }, "Go back"),
          el("button", { id: "yes", class: "primary", onclick: accept }, yes))));
    document.querySelector("main").append(dialog);
    dialog.showModal();
  });
}

// confirmPush returns the pull request as it was shown, or false if the answer is no.
async function confirmPush(task) {
  const asked = location.hash;
  const pr = await get(`pull-request?${params({ host: task.host, repo: task.repo, itemNumber: task.itemNumber })}`);
  if (location.hash !== asked) return false;
  if (pr.closed) throw new Error(`${nameOf(task)} is closed. Reopen it first.`);
  const code = (text) => el("code", {}, text);
  const branch = pr.headBranch ? [code(pr.headBranch), " in ", code(pr.headRepo || "a deleted fork")] : `the branch of ${nameOf(task)}`;
  const fork = pr.headBranch && pr.headRepo.toLowerCase() !== task.repo.toLowerCase();
  const explanation = pr.shadow
    ? [["This server is in shadow mode. The fixes are kept as a patch, and nothing is pushed to ", branch, "."]]
    : [
      ["This fixes the open findings and pushes commits to ", branch, pr.head && [", on top of ", code(pr.head.slice(0, 7))], "."],
      fork && `If the bot cannot push to that fork, it may open a new ${nounOf(task.host)} in ${task.repo}, where this code gets the repository's CI.`,
    ];
  return await confirmed(`Resolve ${nameOf(task)}?`, [pr.title && el("strong", {}, pr.title), ...explanation], pr.shadow ? "Make the patch" : "Fix and push") && pr;
}

// startResolve pins the resolve to the commit that was confirmed.
export async function startResolve({ host, repo, itemNumber }, reviewTaskId) {
  const pr = await confirmPush({ host, repo, itemNumber });
  if (pr) open(await post("tasks", { host, repo, itemNumber, taskType: "resolve", params: { reviewTaskId, head: pr.head } }));
}

export async function retry(task) {
  if (task.taskType !== "resolve" || await confirmPush(task)) open(await post(`${taskPath(task.id)}/retry`));
}

export async function retryCause(task) {
  const explanation = [
    ["Every task that failed with the cause ", el("code", {}, task.cause), " runs again, in all repositories, and uses tokens again."],
    "Resolves are left out, because they push. Retry each from its own page.",
  ];
  if (!await confirmed("Retry all that failed this way?", explanation, "Retry all")) return;
  const { tasks } = await post(`${taskPath(task.id)}/retry?scope=cause`);
  location.hash = `#/tasks?retried=${tasks.length}`;
}

export function startDialog() {
  const alert = alertBox();
  const onsubmit = (event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.target));
    const request = { host: form.host ?? hosts[0]?.host, repo: form.repo.trim(), itemNumber: Number(form.itemNumber), taskType: form.taskType };
    attempt(alert, async () => (request.taskType === "resolve" ? startResolve(request) : open(await post("tasks", request))));
  };
  const labels = { review: "Review the changes", check: "Check which findings are fixed", resolve: "Resolve: fix findings and push" };
  const noun = el("span", {}, capital(nounOf(hosts[0]?.host)));
  const onchange = ({ target }) => target.name === "host" && (noun.textContent = capital(nounOf(target.value)));
  const dialog = el("dialog", { class: "card", "aria-labelledby": "start-title" },
    el("form", { class: "stack", onsubmit, onchange },
      el("h2", { id: "start-title" }, "Start a task"),
      hosts.length > 1 && field("Host", select("host", hosts.map((one) => one.host), hosts[0].host, hostName)),
      field("Repository", el("input", { name: "repo", required: true, placeholder: "owner/name", autocapitalize: "off", spellcheck: "false" })),
      field(noun, el("input", { name: "itemNumber", required: true, type: "number", min: 1, placeholder: "Number" })),
      field("Type", select("taskType", Object.keys(labels), "review", (type) => labels[type])),
      alert,
      el("div", { class: "actions" },
        el("button", { type: "button", onclick: () => dialog.close() }, "Close"),
        el("button", { class: "primary" }, "Start"))));
  return dialog;
}
