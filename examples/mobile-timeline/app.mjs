// The home screen of a mobile app: Apollo Client, trusted documents and a paced fetch.
//   CONFIG_FILE=examples/mobile-timeline/policy.yaml npm start
//   TOKEN=cst_… node examples/mobile-timeline/app.mjs
import { readFileSync } from 'node:fs';
import { ApolloClient, gql, HttpLink, InMemoryCache } from '@apollo/client';
import { PersistedQueryLink } from '@apollo/client/link/persisted-queries';
import { getMainDefinition } from '@apollo/client/utilities';
import { createPacedFetch } from 'cafesocial-gateway/client';

const SCREENS = 3;
const { GATEWAY_URL = 'http://127.0.0.1:4000', TOKEN } = process.env;
if (!TOKEN) throw new Error("Set TOKEN to a member's token. `npm start` prints one.");

// The app ships with the manifest that the gateway loads, and sends only the ids in it.
const { operations } = JSON.parse(readFileSync(new URL('manifest.json', import.meta.url), 'utf8'));
const trusted = Object.fromEntries(operations.map((operation) => [operation.name, operation]));

const byId = new PersistedQueryLink({
  generateHash: (document) => trusted[getMainDefinition(document).name.value].id,
  // By GET, the paced fetch knows it for a query, which is always safe to retry.
  useGETForHashedQueries: true,
});
const http = new HttpLink({
  uri: `${GATEWAY_URL}/graphql`,
  headers: { Authorization: `Bearer ${TOKEN}` },
  fetch: createPacedFetch({
    // Someone is looking at the screen, so an error is better than a long wait.
    maxWait: 10_000,
    onBudget: ({ available, capacity }) => console.error(`${available} of ${capacity} points left`),
  }),
});
const client = new ApolloClient({ link: byId.concat(http), cache: new InMemoryCache() });

let after;
for (let screen = 0; screen < SCREENS; screen++) {
  const { data } = await client.query({ query: gql(trusted.Timeline.body), variables: { after } });
  const { nodes, pageInfo } = data.timeline;
  for (const { author, body, likeCount } of nodes) console.log(`@${author.alias}: ${body} ♥ ${likeCount}`);
  if (!pageInfo.hasNextPage) break;
  after = pageInfo.endCursor;
}
