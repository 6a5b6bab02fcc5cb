// How a task's state reads, wherever it is shown.

import { badge, capital, when } from "./dom.js";
import { onHost, referenceOf } from "./hosts.js";

const conclusions = {
  clean: "No findings", findings: "Open findings", critical: "Critical findings", "no-all-clear": "No all-clear",
  pushed: "Pushed", "not-pushed": "Not pushed", unchanged: "Unchanged", stopped: "Stopped",
};
const services = { model: "the model", host: "the code host" };

export const numberOf = (task) => referenceOf(task.host, task.itemNumber, task.issue);
export const nameOf = (task) => onHost(task.repo + numberOf(task), task.host);

// conclusionOf reads the result of a task that was stored without a conclusion.
function conclusionOf({ conclusion, result }) {
  const { resolve, review } = result ?? {};
  if (conclusion) return conclusion;
  if (resolve?.status === "resolved") return resolve.delivered ? "pushed" : "not-pushed";
  return resolve?.status ?? (review?.status === "partial" && "no-all-clear");
}

export function statusBadges(task) {
  const conclusion = task.status === "completed" && conclusionOf(task);
  return [
    task.waiting ? badge("queued", "Waiting") : badge(conclusion || task.status, conclusions[conclusion]),
    task.shadow && badge("shadow"),
    task.retriedAs && badge("retried"),
  ];
}

// lastMessage leaves out the status, which the badge shows. Earlier versions ended a failed or
// cancelled task with whatever it had said last, such as "Finished".
export function lastMessage({ status, progress }) {
  if (status !== "failed" && status !== "cancelled") return progress.message;
  return /^(?:Failed|Cancelled)\. (.*)/s.exec(progress.message)?.[1].replaceAll("`", "") ?? "";
}

export function statusLine(task) {
  const { waiting } = task;
  if (waiting) return ["Waits until ", when(waiting.until), ` at most: ${services[waiting.for]} is down or limiting requests.`];
  if (task.status === "failed") return capital(task.error);
  return [capital(task.error), lastMessage(task)].filter(Boolean).join(". ");
}
