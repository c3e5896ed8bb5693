import type { GraphQLSchema } from 'graphql';
import { asRecord } from '../../utils/is-record.ts';
import { writtenArguments } from './schema-elements.ts';

type Directive = 'cost' | 'listSize';

/** The names that each directive may go by in one schema. */
export type DirectiveNames = Record<Directive, readonly string[]>;

interface Link {
  readonly url?: unknown;
  readonly as?: unknown;
  readonly import?: unknown;
}

const SPECIFICATION = /^https:\/\/specs\.apollo\.dev\/(federation|cost)\//;

/** Apollo Federation's `@link` can import a directive under another name, or leave it under a prefix. */
export function directiveNamesIn(schema: GraphQLSchema): DirectiveNames {
  const links: Link[] = [schema.astNode, ...schema.extensionASTNodes]
    .flatMap((node) => node?.directives ?? [])
    .filter(({ name }) => name.value === 'link')
    .map((link) => writtenArguments(link));
  function namesOf(directive: Directive): string[] {
    const imported = links.flatMap((link) => importedName(link, directive) ?? []);
    return imported.length > 0
      ? imported
      : [directive, ...links.flatMap((link) => prefixedName(link, directive) ?? [])];
  }
  return { cost: namesOf('cost'), listSize: namesOf('listSize') };
}

function importedName(link: Link, directive: Directive): string | undefined {
  if (!SPECIFICATION.test(String(link.url))) return undefined;
  const imports = [link.import]
    .flat()
    .map((entry) => (typeof entry === 'string' ? { name: entry } : asRecord(entry)));
  const found = imports.find(({ name }) => name === `@${directive}`);
  return found && String(found.as ?? found.name).slice(1);
}

function prefixedName(link: Link, directive: Directive): string | undefined {
  const [, specification] = SPECIFICATION.exec(String(link.url)) ?? [];
  const prefix = String(link.as ?? specification);
  // A directive that is named for its specification takes the prefix alone.
  return specification && (specification === directive ? prefix : `${prefix}__${directive}`);
}
