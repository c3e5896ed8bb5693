import { OperationTypeNode } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import type { Policy } from '../control-plane/policy/policy.ts';
import {
  type Client,
  type CostLimitContext,
  httpError,
  payerIdOf,
  unavailable,
} from '../cost-limit/index.ts';
import type { Release } from '../utils/concurrency-counter.ts';
import { Semaphores } from '../utils/semaphores.ts';

/** The parts of the pool that one client may hold. Writes are counted apart, because a mutation also reads. */
const [READS, WRITES] = [0.5, 0.3];
const MAX_WAITERS = 10_000;
/** A mutation waits only for its own client's, and some are slow on purpose, as checking a password is. */
const WRITE_STALL_MS = 30_000;
const BUSY = "The database is too busy with this client's other work.";

/** Keeps one client from holding every connection of the pool. */
export class DatabaseShares {
  readonly #reads: Semaphores;
  readonly #writes: Semaphores;

  constructor({ databaseConnections, databaseWaitSeconds }: Policy['overload']) {
    const semaphores = (part: number, stallMs: number) =>
      new Semaphores({ size: Math.floor(databaseConnections * part), maxWaiters: MAX_WAITERS, stallMs });
    this.#reads = semaphores(READS, databaseWaitSeconds * 1000);
    this.#writes = semaphores(WRITES, WRITE_STALL_MS);
  }

  /** Call it once for each request, and run the request's reads through it. */
  of(client: Client): DatabaseShare {
    return new DatabaseShare(payerIdOf(client), this.#reads);
  }

  /** A mutation's fields run one after another, so it is counted as one connection. */
  get plugin(): Plugin<CostLimitContext> {
    return {
      onExecute: ({ context: { costLimit }, executeFn, setExecuteFn }) => {
        if (costLimit.quote?.operation.definition.operation !== OperationTypeNode.MUTATION) return;
        setExecuteFn(async (args) => {
          const release = await this.#writes.acquire(payerIdOf(costLimit.client));
          if (!release) {
            costLimit.cancel(unavailable(BUSY));
            return { errors: [httpError(unavailable(BUSY))] };
          }
          try {
            return await executeFn(args);
          } finally {
            release();
          }
        });
      },
    };
  }
}

/** One request's use of its client's share. Each statement that runs holds a slot. */
export class DatabaseShare {
  readonly payerId: string;
  readonly #slots: Semaphores;
  #hasRun = false;

  constructor(payerId: string, slots: Semaphores) {
    this.payerId = payerId;
    this.#slots = slots;
  }

  /** A promise only if there is a wait. It rejects with a 503 if no slot comes free in time. */
  acquire(): Release | Promise<Release> {
    const release = this.#slots.tryAcquire(this.payerId);
    if (release) return this.#granted(release);
    return this.#slots.acquire(this.payerId).then((late) => {
      if (!late) throw httpError({ ...unavailable(BUSY), hasRun: this.#hasRun });
      return this.#granted(late);
    });
  }

  async run<Result>(statement: () => PromiseLike<Result>): Promise<Result> {
    const release = await this.acquire();
    try {
      return await statement();
    } finally {
      release();
    }
  }

  #granted(release: Release): Release {
    this.#hasRun = true;
    return release;
  }
}
