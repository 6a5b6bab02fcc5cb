// What became of a repository's findings, and the lessons that it has taught the bot.

import { get } from "./api.js";
import { alertBox, attempt, capital, cost, count, el, facts, number, outsideLink, params, put, table, when } from "./dom.js";
import { nounOf, referenceOf } from "./hosts.js";

// panel loads by itself, so that a slow code host does not hold up the rest of the page.
function panel(id, title, load) {
  const alert = alertBox();
  const body = el("div", { class: "stack" });
  const start = async () => {
    put(body, el("p", { class: "muted" }, "Reading…"));
    put(alert);
    await attempt(alert, async () => put(body, await load()));
    if (alert.textContent) put(body, el("div", { class: "actions start" }, el("button", { onclick: start }, "Try again")));
  };
  start();
  return el("section", { id, class: "card stack" }, el("h2", {}, title), alert, body);
}

const note = (text) => text && el("p", { class: "muted" }, text);
const share = ({ fixedShare }) => (fixedShare === null ? "–" : `${Math.round(100 * fixedShare)}%`);
const perFix = (period) => (period.fixed ? cost({ cost: period.costPerFixed }) : "–");

function figures(title, label, rows, ...more) {
  const column = (name, style = "numeric optional") => ({ title: capital(name), class: style, cell: (row) => number(row[name]) });
  return rows.length && el("div", { class: "figures" }, table([
    { title, cell: label },
    column("raised", "numeric"), column("fixed", "numeric"), ...["declined", "withdrawn", "ignored", "open"].map((name) => column(name)),
    { title: "Fixed %", class: "numeric", cell: share }, ...more,
  ], rows));
}

export const findingsPanel = ({ host, repo }, days, signal) => panel("stats", "What became of the findings", async () => {
  const stats = await get(`stats?${params({ host, repo, days })}`, signal);
  const { total } = stats;
  return [
    total.pullRequests && [
      el("div", { class: "totals" }, facts([
        ["Raised", number(total.raised)], ["Fixed", [number(total.fixed), total.fixedShare !== null && ` (${share(total)})`]], ["Declined", number(total.declined)],
        ["Withdrawn", number(total.withdrawn)], ["Ignored", number(total.ignored)], ["Open", number(total.open)], ["Cost per fix", perFix(total)],
      ])),
      figures("Reviewer", (group) => group.name, stats.reviewers),
      figures("Severity", (group) => capital(group.name), stats.severities),
      figures("Week of", (week) => week.start, stats.weeks,
        { title: "Cost", class: "numeric optional", cell: (week) => cost(week) }, { title: "Per fix", class: "numeric optional", cell: perFix }),
      note(`An ignored finding was still open when its ${nounOf(host)} closed. Fixed % leaves out those that are open.`),
    ],
    note(`The bot reviewed ${number(total.pullRequests)} of the ${stats.truncated ? "latest " : ""}${count(stats.read, nounOf(host))} opened since ${total.start}. These figures may be five minutes old.`),
    note(stats.otherLogins.length && `Marked comments by ${stats.otherLogins.join(", ")} were not counted. If that is the bot, add it to "logins" in the repository's config.`),
    note(stats.unknownResolvers.length && `Threads resolved by ${stats.unknownResolvers.join(", ")} count as open or ignored, since this server may not see who can write.`),
  ];
});

export const lessonsPanel = ({ host, repo }, signal) => panel("lessons", "Lessons", async () => {
  const { lessons } = await get(`lessons?${params({ host, repo })}`, signal);
  if (!lessons.length) return note("None yet. The bot learns one when a writer declines a finding with a reason, or asks it to remember something.");
  return lessons.map((lesson) => {
    const place = referenceOf(lesson.host, lesson.conversation.number, lesson.conversation.issue);
    return el("article", { class: "lesson" },
      el("p", {}, lesson.text),
      lesson.title && el("p", { class: "muted" }, `About: ${lesson.title} `, lesson.path && el("code", {}, lesson.path)),
      el("p", { class: "muted" }, `${lesson.by} in `, outsideLink(lesson.url, place) || place, " · ", when(lesson.createdAt), " · ", el("code", {}, lesson.id)));
  });
});
