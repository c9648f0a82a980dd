// Each view's address is in the URL's fragment, so the worker serves one page, under any proxy's prefix.
import { signal } from "@preact/signals";

export interface Address {
  path: string[];
  query: URLSearchParams;
}

function read(): Address {
  const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  try {
    return { path: path.split("/").filter(Boolean).map(decodeURIComponent), query: new URLSearchParams(query) };
  } catch {
    return { path: [path], query: new URLSearchParams() }; // A broken escape names no view.
  }
}

export const address = signal(read());
addEventListener("hashchange", () => (address.value = read()));

export const link = (...path: string[]) => `#/${path.map(encodeURIComponent).join("/")}`;

export const connectorLink = (name: string, ...below: string[]) => link("connectors", name, ...below);

export const param = (name: string) => address.value.query.get(name) ?? "";

/** Changes a filter without adding to the browser's history. An empty value removes it. */
export function setParams(values: Record<string, string>) {
  const merged = Object.entries({ ...Object.fromEntries(address.value.query), ...values }).filter(([, value]) => value);
  location.replace(link(...address.value.path) + (merged.length ? `?${new URLSearchParams(merged)}` : ""));
  address.value = read();
}
