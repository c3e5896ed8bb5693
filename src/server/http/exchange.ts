import type { IncomingMessage, ServerResponse } from 'node:http';

/** One HTTP request and its response. */
export interface Exchange {
  readonly req: IncomingMessage;
  readonly res: ServerResponse;
  readonly requestId: string;
  readonly queryString: string;
  readonly logLine: LogLine;
  /** The JSON that a GraphQL request's variables came in, once it has been read. */
  paramsJson?: string;
}

/** The request's one line in the log, which is written when it ends. */
export interface LogLine {
  level: 'debug' | 'info' | 'warn';
  message: string;
  readonly fields: Record<string, unknown>;
}

export type Route = (exchange: Exchange) => void | Promise<void>;

/** By path. */
export type Routes = Readonly<Record<string, Route>>;

export function sendJson(res: ServerResponse, status: number, body: unknown): void {
  res.statusCode = status;
  res.setHeader('Content-Type', 'application/json; charset=utf-8');
  res.end(JSON.stringify(body));
}

/** In the shape of a GraphQL error, so that a client has one shape to read. */
export function sendError(res: ServerResponse, status: number, code: string, message: string): void {
  sendJson(res, status, { errors: [{ message, extensions: { code } }] });
}
