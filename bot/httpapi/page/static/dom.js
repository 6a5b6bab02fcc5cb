// Builders of elements. A string child is always text, never markup.

export function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

// put replaces a node's children, leaving out those that are false or empty.
export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

// prose is the only place that sets innerHTML. Pass it only HTML that the server has sanitised.
export function prose(html) {
  return Object.assign(el("div", { class: "prose" }), { innerHTML: html });
}

export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);
export const number = (n) => n.toLocaleString("en");
export const tokens = (usage) => usage.inputTokens + usage.outputTokens;

// cost returns what some usages cost together, and says so if any is unknown.
export function cost(...usages) {
  const dollars = usages.reduce((total, usage) => total + (usage.cost ?? 0), 0);
  const digits = dollars > 0 && dollars < 0.01 ? 4 : 2;
  const known = dollars.toLocaleString("en", { style: "currency", currency: "USD", minimumFractionDigits: digits });
  if (usages.every((usage) => usage.cost !== null)) return known;
  return dollars ? `${known} + unknown` : "Unknown";
}
export const taskLink = (id) => `#/tasks/${encodeURIComponent(id)}`;

// params writes a query, without the values that are absent.
export const params = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
export const repoLink = ({ host, repo }, days = 30) => `#/usage?${params({ host, repo, days })}`;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// outsideLink is false for an address that is not on the web.
export const outsideLink = (href, label) => /^https?:\/\//.test(href) && el("a", { href, target: "_blank", rel: "noreferrer" }, label);

export const badge = (tone, label = capital(tone)) => el("span", { class: "badge", "data-tone": tone }, label);
export const alertBox = (message = "") => el("p", { class: "alert", role: "alert" }, message);
export const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);

export function heading(title, ...actions) {
  document.title = `${title} · reviewkit`;
  return el("div", { class: "heading" }, el("h1", { tabindex: -1 }, title), el("div", { class: "actions" }, actions));
}

export function select(name, choices, chosen, label = (choice) => capital(choice || "any")) {
  return el("select", { name }, choices.map((value) => el("option", { value, selected: value === chosen }, label(value))));
}

export function facts(pairs) {
  return el("dl", { class: "facts" },
    pairs.filter(Boolean).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

// table takes its columns as {title, class, cell(row)}.
export function table(columns, rows) {
  return el("table", { class: "data" },
    el("thead", {}, el("tr", {}, columns.map((c) => el("th", { scope: "col", class: c.class ?? false }, c.title)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, columns.map((c) => el("td", { class: c.class ?? false }, c.cell(row)))))));
}

export function when(timestamp) {
  const date = new Date(timestamp);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return el("time", { datetime: timestamp, title: date.toString() },
    date.toLocaleString("en", { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }));
}

// redraw changes a region only if it differs, which spares a selection and a screen reader.
// It gives the focus back to the link that had it.
export function redraw(region, ...children) {
  const latest = put(region.cloneNode(), children);
  if (latest.isEqualNode(region)) return;
  const focused = region.contains(document.activeElement) && document.activeElement.href;
  region.replaceChildren(...latest.childNodes);
  [...region.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

// attempt runs an action, once at a time, and shows in alert why it failed.
export async function attempt(alert, action) {
  if (alert.dataset.busy) return;
  alert.dataset.busy = "true";
  try {
    await action();
    alert.textContent = "";
  } catch (error) {
    if (error.name === "AbortError") return;
    const message = (alert.textContent = capital(error.message));
    if (error.unreachable) addEventListener("reachable", () => alert.textContent === message && put(alert), { once: true });
  } finally {
    delete alert.dataset.busy;
  }
}
