// @ts-check
// The worker's REST API.

/**
 * @typedef {Record<string, string>} Config
 * @typedef {{id?: number, state: string, worker_id: string, trace?: string}} State
 * @typedef {{info: {config: Config, type: string}, status?: {connector: State, tasks: State[]}}} Expansion
 * @typedef {{name: string, labels: Record<string, string>, value: number}} Sample
 * @typedef {{id: string, leader: boolean, samples: Sample[], problem?: string}} Member
 * @typedef {{group: string, may_change: boolean, workers: Member[], topics: Record<string, string[] | null>, problem?: string, warning?: string}} Overview
 */

/**
 * @param {string} method
 * @param {string} path from the API's root
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  // location.href may hold a login, which fetch refuses.
  const reply = await fetch(new URL(`../${path}`, location.origin + location.pathname), {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await reply.text();
  const answer = reply.headers.get("Content-Type")?.includes("json") && text ? JSON.parse(text) : undefined;
  if (!reply.ok) throw new Error(answer?.message ?? `${reply.status} ${reply.statusText}`);
  return answer;
}

/** @param {string} name */
export const connectorPath = (name) => `connectors/${encodeURIComponent(name)}`;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
