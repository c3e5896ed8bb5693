import { openSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** Reads from a gateway's log how long it took over each request. The requests must come one at a time. */
export function serverTimes({ logFile }) {
  const log = openSync(logFile);
  return async (requestId) => {
    const line = new RegExp(`"requestId":"${requestId}".*"ms":([\\d.]+)`);
    let unread = '';
    // The line is written just after the response.
    while (!line.test(unread)) unread += await nextTurn(readFileSync(log, 'utf8'));
    return Number(line.exec(unread)[1]);
  };
}
