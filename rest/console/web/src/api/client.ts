import * as api from "./types";

export interface Replies {
  [api.OverviewPath]: api.Overview;
  [api.ConnectorPath]: api.Connector;
  [api.OffsetsPath]: api.Offsets;
  [api.PlotsPath]: api.Plots;
  [api.TablesPath]: api.Tables;
  [api.TablePath]: api.Columns;
  [api.SetupClusterPath]: api.SetupCluster;
}

interface Posts {
  [api.ActionPath]: [api.Action, api.Outcome];
  [api.SavePath]: [api.Edit, api.Saved];
  [api.SettingsPath]: [api.Draft, api.Settings];
  [api.SetupPlanPath]: [api.SetupRequest, api.SetupPlan];
}

/** A request that has failed. Its status is 0 if no answer came. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const failureOf = (error: unknown) =>
  error instanceof Failure ? error : new Failure(error instanceof Error ? error.message : String(error), 0);

/** What to tell of a change that has failed. Without an answer, it may have been made all the same. */
export const changeFailureText = (failure: Failure) =>
  [0, 502, 504].includes(failure.status) ? `${failure.message} The change may have been made all the same.` : failure.message;

const getTimeoutMillis = 20_000;
/** Longer than the 90 seconds after which a worker gives up by itself. */
const postTimeoutMillis = 100_000;

export function get<P extends keyof Replies>(path: P, query: Record<string, string>, cancelled: AbortSignal): Promise<Replies[P]> {
  return send(`${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(getTimeoutMillis) }, cancelled);
}

export function post<P extends keyof Posts>(path: P, body: Posts[P][0]): Promise<Posts[P][1]> {
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(postTimeoutMillis) });
}

async function send<T>(path: string, request: RequestInit & { signal: AbortSignal }, cancelled?: AbortSignal): Promise<T> {
  let reply: Response, text: string;
  try {
    // The URL is relative, for a proxy. It is not based on location.href, since fetch refuses a login in it.
    const url = new URL(`..${path}`, location.origin + location.pathname);
    reply = await fetch(url, {
      ...request,
      cache: "no-store",
      signal: cancelled ? AbortSignal.any([request.signal, cancelled]) : request.signal,
    });
    text = await reply.text();
  } catch {
    throw new Failure("The worker does not answer.", 0);
  }
  const body = reply.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : undefined;
  if (reply.ok && body) return body;
  throw new Failure(body?.message ?? `The answer, with status ${reply.status}, is not a worker's.`, reply.status);
}
