// A Yoga server with budgets. Run: node examples/plugin.mjs
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { COST_DIRECTIVES_SDL, useCostLimit } from 'cafesocial-gateway/cost-limit';
import { createSchema, createYoga } from 'graphql-yoga';
import { resolvers } from './bookshop/resolvers.mjs';

const typeDefs = readFileSync(new URL('./bookshop/schema.graphql', import.meta.url), 'utf8');
const schema = createSchema({ typeDefs: [COST_DIRECTIVES_SDL, typeDefs], resolvers });

// Demo data. Anyone else pays by address.
const clientsByKey = new Map([
  ['demo-key', { id: 'acme', plan: { capacity: 5000, refillPerSecond: 50, maxQueryCost: 1000 } }],
]);

const costLimit = useCostLimit({
  identify: (request) => clientsByKey.get(request.headers.get('x-api-key')),
  onReceipt: ({ client, cost, refusal }) => console.log(client.id, refusal?.code ?? `paid ${cost.charged}`),
});

const server = createServer(createYoga({ schema, plugins: [costLimit] }));
server.listen(process.env.PORT ?? 4001, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/graphql`),
);
