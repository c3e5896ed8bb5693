import { GraphQLSchema } from 'graphql';
import { parseSchema } from '../platform/graphql/schema-file.ts';
import { withoutInaccessible } from './inaccessible.ts';
import { withLenientScalars } from './lenient-scalars.ts';

/** Whether the upstream may have types or fields that this schema leaves out on purpose. */
export function hasHiddenParts({ extensions }: GraphQLSchema): boolean {
  return extensions.hasHiddenParts === true;
}

/** The schema that clients may see. */
export function upstreamSchema(text: string, name: string): GraphQLSchema {
  let hasHiddenParts = false;
  const schema = parseSchema(text, name, (written) => {
    const visible = withoutInaccessible(written);
    hasHiddenParts = visible !== written;
    return visible;
  });
  return withLenientScalars(new GraphQLSchema({ ...schema.toConfig(), extensions: { hasHiddenParts } }));
}
