// Tokens and cost by day and repository, as stacked bars and as tables.

import { get } from "./api.js";
import { cost, el, facts, heading, number, put, repoLink, svg, table, tokens } from "./dom.js";
import { hosts, onHost } from "./hosts.js";
import { findingsPanel, lessonsPanel } from "./repository.js";

const dayMs = 24 * 60 * 60 * 1000;
// Repositories past this many share the last colour.
const colours = 5;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

const sum = (rows, count = tokens) => rows.reduce((total, row) => total + count(row.usage), 0);
const costOf = (rows) => cost(...rows.map((row) => row.usage));
const dayName = (day) => new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4, trailingZeroDisplay: "stripIfInteger" });

// A chart shows one of these. Least is the smallest step on its axis.
const measures = [
  { name: "Tokens", of: tokens, least: 1, tick: compact.format, exact: (rows) => `${number(sum(rows))} tokens` },
  { name: "Dollars", of: (usage) => usage.cost ?? 0, least: 0.001, tick: dollars.format, exact: costOf },
];

export async function usageView(query, signal) {
  const span = query.get("days") ?? "30";
  const repo = query.get("repo");
  const host = query.get("host") ?? hosts[0]?.host;
  const { since, until, usage: all } = await get(`usage?days=${encodeURIComponent(span)}`, signal);
  const usage = repo ? all.filter((row) => row.repo === repo.toLowerCase() && (!host || row.host === host)) : all;
  const title = heading(repo ? onHost(repo, host) : "Usage", ["7", "30", "90"].map((days) =>
    el("a", { class: "button", href: repo ? repoLink({ host, repo }, days) : `#/usage?days=${days}`, "aria-current": days === span && "true" }, `${days} days`)));
  const panels = repo && [findingsPanel({ host, repo }, span, signal), lessonsPanel({ host, repo }, signal)];
  if (!sum(usage)) return [title, el("p", { class: "card empty" }, "No tokens were used in these days."), panels];

  const repos = [...Map.groupBy(usage, (row) => onHost(row.repo, row.host))]
    .map(([name, rows]) => ({ name, rows, total: sum(rows) }))
    .sort((a, b) => b.total - a.total);
  repos.forEach((one, rank) => { one.series = Math.min(rank, colours); });
  const series = repos.slice(0, colours);
  if (repos.length > colours) series.push({ name: "Others", series: colours, rows: repos.slice(colours).flatMap((one) => one.rows) });

  const days = [];
  for (let time = Date.parse(since); time <= Date.parse(until); time += dayMs) days.push(new Date(time).toISOString().slice(0, 10));
  return [title, totals(usage), chartPanel(days, series, usage, signal), panels || repoTable(repos, span)];
}

function totals(usage) {
  const input = sum(usage, (u) => u.inputTokens);
  return el("div", { class: "card totals" }, facts([
    ["Tokens", number(sum(usage))],
    ["Cost", costOf(usage)],
    ["Input from cache", `${Math.round(100 * sum(usage, (u) => u.cachedTokens) / (input || 1))}%`],
    ["Output tokens", number(sum(usage, (u) => u.outputTokens))],
    ["Model calls", number(sum(usage, (u) => u.calls))],
  ]));
}

function chartPanel(days, series, usage, signal) {
  let measure = measures[0];
  const plot = el("div", { class: "chart" });
  const unpriced = el("p", { class: "muted" }, "The bars leave out a repository's day if a model's price is unknown.");
  const draw = () => {
    buttons.forEach((button, i) => { button.ariaPressed = measures[i] === measure; });
    unpriced.hidden = measure === measures[0] || usage.every((row) => row.usage.cost !== null);
    if (plot.clientWidth) put(plot, chart(days, series, measure, plot.clientWidth, plot.clientHeight));
  };
  const buttons = measures.map((one) =>
    el("button", { id: `show-${one.name.toLowerCase()}`, onclick: () => { measure = one; draw(); } }, `${one.name} by day`));
  const resizes = new ResizeObserver(draw);
  resizes.observe(plot);
  signal.addEventListener("abort", () => resizes.disconnect());

  return el("section", { class: "card stack" },
    el("div", { class: "tabs" }, buttons), plot,
    el("div", { class: "legend" }, series.map((one) => el("span", {}, named(one))), el("span", { class: "muted" }, "Days are in UTC")), unpriced,
    el("details", {}, el("summary", { class: "muted" }, "Show as a table"), table([
      { title: "Day", class: "subject", cell: ([day]) => dayName(day) },
      { title: "Tokens", class: "numeric", cell: ([, rows]) => number(sum(rows)) },
      { title: "Cost", class: "numeric", cell: ([, rows]) => costOf(rows) },
    ], [...Map.groupBy(usage, (row) => row.day)])));
}

function repoTable(repos, span) {
  return [
    el("p", { class: "muted" }, "Open a repository to see what became of its findings, and its lessons."),
    el("div", { id: "repos", class: "card flush" }, table([
      { title: "Repository", class: "subject", cell: (repo) => el("a", { href: repoLink(repo.rows[0], span) }, named(repo)) },
      { title: "Calls", class: "numeric optional", cell: (repo) => number(sum(repo.rows, (u) => u.calls)) },
      { title: "Input", class: "numeric optional", cell: (repo) => number(sum(repo.rows, (u) => u.inputTokens)) },
      { title: "Output", class: "numeric optional", cell: (repo) => number(sum(repo.rows, (u) => u.outputTokens)) },
      { title: "Tokens", class: "numeric optional", cell: (repo) => number(repo.total) },
      { title: "Cost", class: "numeric", cell: (repo) => costOf(repo.rows) },
    ], repos)),
  ];
}

function named({ name, series }) {
  return [el("i", { class: `swatch series-${series}` }), name];
}

// tickSize returns a round step for the axis, so that five steps or fewer reach most.
function tickSize(most, least) {
  const unit = Math.max(least, 10 ** Math.floor(Math.log10(most / 5)));
  return [1, 2, 5, 10].map((n) => n * unit).find((step) => step * 5 >= most);
}

function chart(days, series, measure, width, height) {
  const [left, top, bottom] = [52, 10, height - 24];
  const byDay = series.map((one) => Map.groupBy(one.rows, (row) => row.day));
  const stacks = days.map((day) => byDay.map((rows) => sum(rows.get(day) ?? [], measure.of)));
  const most = Math.max(measure.least, ...stacks.map((stack) => stack.reduce((a, b) => a + b)));
  const step = tickSize(most, measure.least);
  const ticks = Math.ceil(most / step);
  const y = (value) => bottom - (bottom - top) * value / (ticks * step);
  const slot = (width - left) / days.length;

  const grid = Array.from({ length: ticks + 1 }, (_, i) => [
    svg("line", { x1: left, x2: width, y1: y(i * step), y2: y(i * step) }),
    svg("text", { x: left - 8, y: y(i * step) + 4, "text-anchor": "end" }, measure.tick(i * step)),
  ]);
  const bars = stacks.map((stack, d) => {
    let total = 0;
    return stack.map((value, s) => value && svg("rect",
      { class: `series-${s}`, x: left + slot * (d + 0.15), width: slot * 0.7, y: y(total += value), height: bottom - y(value) },
      svg("title", {}, `${dayName(days[d])}, ${series[s].name}: ${measure.exact(byDay[s].get(days[d]))}`)));
  });
  const labels = days.map((day, d) => {
    const x = left + slot * (d + 0.5);
    return d % Math.ceil(64 / slot) === 0 && x < width - 20 && svg("text", { x, y: height - 4, "text-anchor": "middle" }, dayName(day));
  });
  return svg("svg", { width, height, role: "img", "aria-label": `${measure.name} by day and repository. A table follows.` }, grid, bars, labels);
}
