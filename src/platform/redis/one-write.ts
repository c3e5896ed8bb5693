import type { Cluster, Redis } from 'ioredis';
import type { ScriptRunner } from '../../cost-limit/index.ts';

/**
 * Sends the scripts of one turn of the event loop in one write, which costs more than all the rest of a charge.
 * ioredis's own pipelining would hold each batch back until the one before had been answered.
 */
export function inOneWrite(client: Redis | Cluster): ScriptRunner {
  return {
    eval: (...command) => client.eval(...command),
    evalsha(...command) {
      const stream = 'stream' in client ? client.stream : undefined;
      if (stream && !stream.writableCorked) {
        stream.cork();
        setImmediate(() => stream.uncork());
      }
      return client.evalsha(...command);
    },
  };
}
