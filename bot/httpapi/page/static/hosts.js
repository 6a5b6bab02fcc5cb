// The code hosts that the server is set up for, and how each names things.

import { get } from "./api.js";

// hosts is empty on a server whose one host has no name.
export let hosts = [];
let loaded = false;

export async function loadHosts(signal) {
  if (!loaded) ({ hosts } = await get("hosts", signal));
  loaded = true;
}

const find = (key) => hosts.find((one) => one.host === key);

export const hostName = (key) => find(key)?.name ?? key;
export const nounOf = (key) => find(key)?.pullRequestNoun ?? "pull request";
export const referenceOf = (key, number, issue) => `${issue ? "#" : find(key)?.pullRequestSign ?? "#"}${number}`;

// onHost adds a host's name to a label, unless it is the only host.
export const onHost = (label, key) => (key && (hosts.length > 1 || !find(key)) ? `${label} on ${hostName(key)}` : label);
