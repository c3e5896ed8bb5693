import { GraphQLSchema } from 'graphql';
import { parseSchema } from '../platform/graphql/schema-file.ts';
import type { SchemaSource } from '../platform/graphql/schema-source.ts';

/** The upstream's schema, as it was last read. */
export class UpstreamSchema {
  current: GraphQLSchema;
  readonly #source: SchemaSource;
  #text: string;

  static async load(source: SchemaSource): Promise<UpstreamSchema> {
    return new UpstreamSchema(source, await source.read());
  }

  private constructor(source: SchemaSource, text: string) {
    this.#source = source;
    this.#text = text;
    this.current = this.#build(text);
  }

  /** Resolves with whether it changed. If it cannot be read or is not usable, nothing changes. */
  async refresh(assertUsable: (schema: GraphQLSchema) => void): Promise<boolean> {
    const text = await this.#source.read();
    if (text === this.#text) return false;
    const schema = this.#build(text);
    assertUsable(schema);
    this.current = schema;
    this.#text = text;
    return true;
  }

  /** The proxy relays whole responses. Without these directives, a request that uses one is refused by name. */
  #build(text: string): GraphQLSchema {
    const { directives, ...config } = parseSchema(text, this.#source.name).toConfig();
    return new GraphQLSchema({
      ...config,
      directives: directives.filter(({ name }) => name !== 'defer' && name !== 'stream'),
    });
  }
}
