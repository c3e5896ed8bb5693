import { LRUCache } from 'lru-cache';

const MAX_NAME_LENGTH = 100;
const MAX_NAMES_PER_CLIENT = 100;
const MAX_NAMES_IN_ALL = 200_000;
const DAY_MS = 86_400_000;

/** No operation can be called this. */
export const OTHER_NAMES = '(other)';

/** Clients choose their operations' names, so each has only its first hundred of a day kept apart. */
export class OperationNames {
  readonly #byClient = new LRUCache<string, ReadonlySet<string>>({
    maxSize: MAX_NAMES_IN_ALL,
    sizeCalculation: (names) => names.size,
    ttl: DAY_MS,
    noUpdateTTL: true,
  });

  keptAs(clientId: string, fullName: string): string {
    const name = fullName.slice(0, MAX_NAME_LENGTH);
    const names = this.#byClient.get(clientId) ?? new Set();
    if (name === '' || names.has(name)) return name;
    if (names.size >= MAX_NAMES_PER_CLIENT) return OTHER_NAMES;
    // A copy, because a slice keeps the whole document that it was cut from in memory.
    const copy = Buffer.from(name).toString();
    this.#byClient.set(clientId, new Set(names).add(copy));
    return copy;
  }
}
