import { setImmediate as letRequestsRun } from 'node:timers/promises';
import type { DocumentNode } from 'graphql';
import { LRUCache } from 'lru-cache';
import { InputError, messageOf } from '../../platform/errors.ts';
import type { Logger } from '../../platform/log.ts';
import { sha256 } from '../../platform/secrets.ts';
import { atMost } from '../../utils/at-most.ts';
import { fingerprintOf } from './fingerprint.ts';
import { readManifest } from './manifest.ts';

const MAX_REMEMBERED_TEXTS = 10_000;

/** The documents of the operator's manifests. */
export class TrustedDocuments {
  readonly #log: Logger;
  #byId = new Map<string, string>();
  #byHash = new Map<string, string>();
  #byFingerprint = new Map<string, string>();
  /** By the hash of a text that has matched, so that it is parsed only once. */
  readonly #fingerprints = new LRUCache<string, string>(atMost(MAX_REMEMBERED_TEXTS));

  constructor(log: Logger) {
    this.#log = log;
  }

  /** By its id in a manifest, or by the SHA-256 of its text, bare or after "sha256:". */
  find(name: string): string | undefined {
    return this.#byId.get(name) ?? this.#byHash.get(name.replace(/^sha256:/, '').toLowerCase());
  }

  /** The manifest's text of the document that a client has sent, perhaps in another layout. */
  match(text: string, parse: () => DocumentNode | undefined): string | undefined {
    if (this.#byHash.size === 0) return undefined;
    const hash = sha256(text);
    if (this.#byHash.has(hash)) return text;
    const known = this.#fingerprints.get(hash);
    if (known) return this.#byFingerprint.get(known);

    const document = parse();
    if (!document) return undefined;
    const fingerprint = fingerprintOf(document);
    const trusted = this.#byFingerprint.get(fingerprint);
    if (trusted) this.#fingerprints.set(hash, fingerprint);
    return trusted;
  }

  /** Reads the documents that `parseValid` accepts, and returns the function that puts them in place of these. */
  async prepare(paths: readonly string[], parseValid: (text: string) => DocumentNode): Promise<() => void> {
    const byId = new Map<string, string>();
    const byFingerprint = new Map<string, string>();
    for (const manifest of paths) {
      for (const { id, text } of await readManifest(manifest)) {
        await letRequestsRun();
        try {
          byFingerprint.set(fingerprintOf(parseValid(text)), text);
        } catch (error) {
          this.#log.warn({ manifest, id, reason: messageOf(error) }, 'Skipped a trusted document');
          continue;
        }
        if ((byId.get(id) ?? text) !== text) {
          throw new InputError(`${manifest} gives the id ${JSON.stringify(id)} to a second, different text.`);
        }
        byId.set(id, text);
      }
    }
    return () => {
      this.#byId = byId;
      this.#byFingerprint = byFingerprint;
      this.#byHash = new Map([...byId.values()].map((text) => [sha256(text), text]));
      if (paths.length > 0) this.#log.info({ documents: byId.size }, 'Loaded trusted documents');
    };
  }
}
