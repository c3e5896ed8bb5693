import type { GraphQLSchema } from 'graphql';
import type { Client } from '../../client.ts';
import type { Meter } from '../../meter.ts';
import type { Ticket } from '../../settlement/ticket.ts';
import type { CostLimitOptions } from '../options.ts';

export interface YogaCostLimitOptions<Context = object> extends CostLimitOptions<Context> {
  /**
   * Calls `identify` before the document is parsed, so a rejected caller costs less work. It then sees only
   * the server's context, and not what your `context` function adds.
   */
  readonly identifyFirst?: boolean;
}

/** A Yoga plugin. Its type names only one hook, so that it fits every version of Yoga, and needs none installed. */
export interface CostLimitPlugin<Context = object> {
  readonly meter: Meter<Client, Context>;
  onSchemaChange(payload: { schema: GraphQLSchema }): void;
}

/** What `useCostLimit` adds to the context of an operation that it has admitted. */
export interface CostLimitContext {
  readonly costLimit: Ticket;
}
