import { setImmediate as nextTurn } from 'node:timers/promises';
import { MINIMUM_CHARGE } from '../../cost-limit/index.ts';
import { groupBy } from '../../utils/group-by.ts';
import { entryOf } from '../../utils/map-entry.ts';
import type { Span } from '../ledger/span.ts';
import { type RecordedRequest, requestsIn, type Sender, UNKNOWN } from './chunk.ts';

/** The requests of one first payer, in the order of their arrival. No other request draws on any of their budgets. */
export type History = readonly RecordedRequest[];

export function historiesOf(requests: readonly RecordedRequest[]): History[] {
  return [...groupBy(requests, ({ sender }) => sender.payers[0].id).values()].map(inOrder);
}

const inOrder = (history: RecordedRequest[]) => history.sort((a, b) => a.at - b.at);

interface StoredChunk {
  readonly data: Buffer;
  readonly cutAt: Date | null;
}

/** Merges the chunks of all instances, and leaves out the part of a tier that is not whole. It lets other work run. */
export async function historiesIn(
  chunks: AsyncIterable<StoredChunk> | Iterable<StoredChunk>,
  span: Span,
): Promise<History[]> {
  const senders = new Map<string, Sender>();
  const estimates = new Estimates();
  const byPayer = new Map<string, RecordedRequest[]>();
  for await (const { data, cutAt } of chunks) {
    const [from, to] = [Math.max(+span.from, cutAt ? +cutAt + 1 : 0), +span.to];
    for (const recorded of await requestsIn(data, senders)) {
      const request = estimates.completed(recorded);
      if (request.at < from || request.at >= to) continue;
      entryOf(byPayer, request.sender.payers[0].id, () => []).push(request);
    }
  }
  const isPauseDue = pacer();
  for (const history of byPayer.values()) if (isPauseDue(inOrder(history).length)) await nextTurn();
  return [...byPayer.values()];
}

/** Tells a long loop when to let the event loop turn. */
export function pacer() {
  let done = 0;
  return (requests = 1) => {
    done = done >= 2000 ? requests : done + requests;
    return done >= 2000;
  };
}

/** A request that was really refused has no cost. It is taken to be like the last one of its operation that ran. */
class Estimates {
  /** By operation, and then by price. `UNKNOWN` leads to the last at any price. */
  readonly #last = new Map<string | null, Map<number, RecordedRequest>>();

  completed(request: RecordedRequest): RecordedRequest {
    const { operation } = request;
    if (request.charged !== UNKNOWN) {
      // One that was refused before it was read has an empty name, and may have been any operation.
      for (const name of operation === null ? [] : [operation, ''])
        entryOf(this.#last, name, () => new Map())
          .set(request.price, request)
          .set(UNKNOWN, request);
      return request;
    }
    const like = this.#last.get(operation)?.get(request.price);
    if (like)
      return { ...request, ms: like.ms, price: like.price, charged: like.charged, billed: like.billed };
    const price = Math.max(request.price, MINIMUM_CHARGE);
    return { ...request, price, charged: price, billed: price };
  }
}
