import { writeFileSync } from 'node:fs';
import { ApolloClient, gql, HttpLink, InMemoryCache } from '@apollo/client';
import { PersistedQueryLink } from '@apollo/client/link/persisted-queries';
import { GraphQLWsLink } from '@apollo/client/link/subscriptions';
import { stripIgnoredCharacters } from 'graphql';
import { createClient } from 'graphql-ws';
import { createSchema } from 'graphql-yoga';
import { firstValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { createGateway } from '../../../src/gateway/index.ts';
import { sha256 } from '../../../src/platform/secrets.ts';
import { appForSuite, appForTest, ROOMY_POLICY } from '../../support/app.ts';
import { fileWith } from '../../support/command.ts';
import { keepBusy } from '../../support/load.ts';

const BOOK = { title: 'Emma', author: { name: 'Austen' } };
const schema = createSchema({
  typeDefs: `
    type Query { book: Book, echo(text: String): String }
    type Subscription { sold: Book }
    type Book { title: String, price: Int, author: Author }
    type Author { name: String }`,
  resolvers: {
    Query: { book: () => BOOK, echo: (_, { text }) => text },
    Subscription: {
      sold: {
        async *subscribe() {
          yield { sold: BOOK };
        },
      },
    },
  },
});

const inApp = (operation) => gql`
  fragment Title on Book { title }
  ${operation}
  fragment Author on Book { author { name } }`;
/** What @apollo/generate-persisted-query-manifest 1.4 writes for the first of these. It sorts the definitions. */
const SOLD =
  'subscription Sold {\n  sold {\n    ...Title\n    ...Author\n    __typename\n  }\n}\n\nfragment Author on Book {\n  author {\n    name\n    __typename\n  }\n  __typename\n}\n\nfragment Title on Book {\n  title\n  __typename\n}';
const SHELF = SOLD.replace('subscription Sold', 'query Shelf').replace('sold', 'book');
const ECHO = 'query Echo { echo(text: "a b") }';

const manifestOf = (bodies) => ({ operations: bodies.map((body) => ({ id: sha256(body), body })) });
const optionsFor = (manifest, persistedOnly = true) => ({
  policy: {
    persisted: { manifests: [manifest] },
    plans: { anonymous: { ...ROOMY_POLICY.plans.anonymous, persistedOnly } },
  },
  create: (options) => createGateway({ ...options, schema }),
});
const MANIFEST = fileWith(manifestOf([SOLD, SHELF, ECHO]));
const app = appForSuite(optionsFor(MANIFEST));

function socketLink({ endpoint }) {
  const client = createClient({ url: endpoint.replace('http', 'ws'), webSocketImpl: WebSocket });
  onTestFinished(() => client.dispose());
  return new GraphQLWsLink(client);
}

async function firstSale(link) {
  const client = new ApolloClient({ link, cache: new InMemoryCache() });
  const query = inApp('subscription Sold { sold { ...Title ...Author } }');
  const { data, error } = await firstValueFrom(client.subscribe({ query }));
  return error ?? data;
}

test("a subscription with fragments is served through Apollo's GraphQLWsLink", async () => {
  expect(await firstSale(socketLink(app))).toMatchObject({ sold: BOOK });
});

test.for([true, false])("the manifest's id may come with the text (persistedOnly: %s)", async (isOnly) => {
  const gateway = isOnly ? app : await appForTest(optionsFor(MANIFEST, false));
  const link = new PersistedQueryLink({ generateHash: () => sha256(SOLD) }).concat(socketLink(gateway));
  expect(await firstSale(link)).toMatchObject({ sold: BOOK });
});

test.for([
  ['as it is printed', undefined],
  ['without whitespace', (document, print) => stripIgnoredCharacters(print(document))],
])("a query with fragments is served through Apollo's HttpLink, %s", async ([, print]) => {
  const link = new HttpLink({ uri: app.endpoint, print });
  const client = new ApolloClient({ link, cache: new InMemoryCache() });
  const { data } = await client.query({ query: inApp('query Shelf { book { ...Title ...Author } }') });
  expect(data).toMatchObject({ book: BOOK });
});

test('comments and commas make no difference', async () => {
  expect(await app.anonymous.data('# Hello\nquery Echo{, # again\n echo(text:"a b")}')).toEqual({
    echo: 'a b',
  });
});

test.for([
  ['another field in a fragment', SHELF.replace('  title', '  title price')],
  ['no __typename', SHELF.replaceAll('__typename', '')],
  ['fields in another order', SHELF.replace('...Title\n    ...Author', '...Author ...Title')],
  ['a missing fragment', SHELF.slice(0, SHELF.indexOf('fragment Title'))],
  ['one more operation', `${ECHO} query Price { book { price } }`],
  ['two trusted documents', `${ECHO} ${SHELF}`],
  ['other spaces in a string', ECHO.replace('a b', 'a  b')],
  ['a syntax error', `${ECHO} }`],
  ['too many bytes', ECHO + ' '.repeat(140_000)],
  ['too many tokens', `{ ${'a '.repeat(11_000)} }`],
  ['too many levels', `${'{a'.repeat(4900)}`],
])('a text with %s is not trusted', async ([, query]) => {
  expect(await app.anonymous.query(query)).toMatchObject({
    code: 'PERSISTED_QUERY_REQUIRED',
    cost: { charged: 1 },
  });
});

test("a trusted id does not vouch for another document's text", async () => {
  const extensions = { persistedQuery: { version: 1, sha256Hash: sha256(SHELF) } };
  for (const query of ['{ book { price } }', ` ${ECHO}`])
    expect((await app.anonymous.post({ query, extensions })).code).toBe('PERSISTED_QUERY_HASH_MISMATCH');
});

test('a text that has matched is refused once its document leaves the manifest', async () => {
  const manifest = fileWith(manifestOf([ECHO, SHELF]));
  const { anonymous, reload } = await appForTest(optionsFor(manifest));
  expect(await anonymous.data(` ${ECHO}`)).toEqual({ echo: 'a b' });
  writeFileSync(manifest, JSON.stringify(manifestOf([SHELF])));
  await reload();
  expect((await anonymous.query(` ${ECHO}`)).code).toBe('PERSISTED_QUERY_REQUIRED');
});

test("unknown texts use up their client's free allowance", async () => {
  keepBusy();
  const options = optionsFor(MANIFEST);
  // A client is refused only if one piece of work takes over 30 ms. Reading this body counts as less, and parsing it as far more.
  const limits = { freeMsPerSecond: 10, maxTokens: 300_000, maxDocumentBytes: 500_000 };
  const { anonymous } = await appForTest({ ...options, policy: { ...options.policy, limits } });
  const unknown = async (fields) => (await anonymous.query(`{ ${'a '.repeat(fields)} }`)).error.extensions;
  expect((await unknown(1)).code).toBe('PERSISTED_QUERY_REQUIRED');
  await vi.waitFor(
    async () => expect(await unknown(220_000)).toMatchObject({ code: 'RATE_LIMITED', budget: 'parsing' }),
    50_000,
  );
});
