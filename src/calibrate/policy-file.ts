import { fstatSync, statSync } from 'node:fs';
import { type Document, isAlias, isMap, isScalar, parseDocument, Scalar, YAMLMap } from 'yaml';
import { OTHER_SECTIONS } from '../cli/policy-sections.ts';
import { parsePolicy } from '../control-plane/policy/load-policy.ts';
import { InputError } from '../platform/errors.ts';
import { readTextFile } from '../platform/text-file.ts';
import { asRecord } from '../utils/is-record.ts';
import type { Finding } from './words.ts';

/** The operator's policy file, to which findings are added. Its settings and comments stay as they are. */
export class PolicyFile {
  readonly #path: string | undefined;
  readonly #document: Document;
  readonly #written: unknown;

  static async read(path: string | undefined): Promise<PolicyFile> {
    const text = path ? await readTextFile(path) : '';
    if (path && isStandardOutput(path))
      throw new InputError(
        `The output would replace ${path}. Restore that file if it is now empty, and write to another.`,
      );
    parsePolicy(text, path, { policySections: OTHER_SECTIONS });
    return new PolicyFile(path, text);
  }

  private constructor(path: string | undefined, text: string) {
    this.#path = path;
    this.#document = parseDocument(text, { merge: true });
    this.#written = this.#document.toJS();
  }

  /** With its defaults, and the findings so far. */
  get policy() {
    return parsePolicy(this.text, this.#path, { policySections: OTHER_SECTIONS }).policy;
  }

  get text(): string {
    this.#document.contents ??= new YAMLMap();
    if (isScalar(this.#document.contents)) this.#document.contents = new YAMLMap();
    return this.#document.toString({ lineWidth: 0 });
  }

  /** The keys that the operator wrote in a section. */
  keysIn(...path: string[]): string[] {
    return Object.keys(asRecord(path.reduce((section, key) => asRecord(section)[key], this.#written)));
  }

  add(path: readonly string[], findings: Iterable<readonly [string, Finding]>): void {
    for (const [key, { value, evidence }] of findings)
      this.#sectionAt(path).set(key, Object.assign(new Scalar(value), { comment: ` ${evidence}` }));
  }

  /** Makes it a block of its own, which can hold comments. What it had through an alias or a merge key is written out. */
  #sectionAt(path: readonly string[]): YAMLMap {
    const document = this.#document;
    let section = isMap(document.contents) ? document.contents : new YAMLMap();
    document.contents = section;
    for (const key of path) {
      section.flow = false;
      const given = section.get(key, true);
      const inherited: unknown = isAlias(given)
        ? given.toJS(document)
        : asRecord(section.toJS(document))[key];
      const next = isMap(given) ? given : document.createNode(asRecord(inherited));
      section.set(key, next);
      section = next;
    }
    section.flow = false;
    return section;
  }
}

/** A shell empties the file before this command reads it, and a gateway would then load a policy that lacks its settings. */
function isStandardOutput(path: string): boolean {
  const [file, output] = [statSync(path), fstatSync(process.stdout.fd)];
  return output.isFile() && file.dev === output.dev && file.ino === output.ino;
}
