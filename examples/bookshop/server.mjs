// An API with no limits of its own, to put the proxy in front of. Run: node examples/bookshop/server.mjs
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSchema, createYoga } from 'graphql-yoga';
import { resolvers } from './resolvers.mjs';

const typeDefs = readFileSync(new URL('schema.graphql', import.meta.url), 'utf8');
const server = createServer(
  createYoga({ schema: createSchema({ typeDefs, resolvers, assumeValidSDL: true }) }),
);
server.listen(process.env.PORT ?? 8080, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/graphql`),
);
