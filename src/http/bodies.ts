import type { IncomingMessage, ServerResponse } from 'node:http';

/** As much as Node allows for a request's headers, so any connection can hold this much anyway. */
export const SMALL_BODY_BYTES = 16 * 1024;

/** Undefined for a chunked body, whose length is not known until it ends. */
export function declaredBytes({ headers }: IncomingMessage): number | undefined {
  return headers['transfer-encoding'] === undefined ? Number(headers['content-length'] ?? 0) : undefined;
}

/**
 * After a response, Node reads and drops any amount of a body that nobody has begun to read. This stops that for a body
 * that is not small, and returns whether it did. `discardBody` must then follow the response.
 */
export function claimBody(req: IncomingMessage): boolean {
  const isLarge = (declaredBytes(req) ?? Number.POSITIVE_INFINITY) > SMALL_BODY_BYTES;
  if (isLarge) req.read(0);
  return isLarge;
}

/**
 * Drops the rest of a body, because a client that is still sending may not read the response until it has finished.
 * When `mayRead` returns false for a chunk's size, reading stops. The connection is closed only after `lingerSeconds`,
 * since that resets it, and the client may lose the response.
 */
export function discardBody(
  req: IncomingMessage,
  lingerSeconds: number,
  mayRead: (bytes: number) => boolean,
): void {
  if (req.readableEnded) return;
  req.on('data', (chunk: Buffer) => {
    if (mayRead(chunk.length) || req.complete) return;
    req.pause();
    setTimeout(() => req.destroy(), lingerSeconds * 1000).unref();
  });
  req.resume();
}

/** Node would keep a response for ever for a client that does not read it. */
export function limitWriting(res: ServerResponse, idleSeconds: number): void {
  if (res.writableEnded && res.writableLength > SMALL_BODY_BYTES) res.setTimeout(idleSeconds * 1000);
}
