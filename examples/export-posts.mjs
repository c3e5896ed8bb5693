// A partner pages through every public post, as fast as its plan allows, and prints a line of JSON for each.
//   API_KEY=csk_… node examples/export-posts.mjs > posts.jsonl
import { createPacedFetch } from 'cafesocial-gateway/client';

const { GATEWAY_URL = 'http://127.0.0.1:4000', API_KEY } = process.env;
if (!API_KEY) throw new Error('Set API_KEY to a partner key. The first `npm start` prints one.');

const query = `query ExportPosts($after: String) {
  publicPosts(first: 100, after: $after) {
    nodes { id body score author { alias } }
    pageInfo { hasNextPage endCursor }
  }
}`;

const pacedFetch = createPacedFetch({
  onWait: ({ reason, ms }) => console.error(`Waiting ${ms} ms (${reason})`),
});

async function fetchPage(after) {
  const response = await pacedFetch(`${GATEWAY_URL}/graphql`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', 'X-API-Key': API_KEY },
    body: JSON.stringify({ query, variables: { after } }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data.publicPosts;
}

let page;
do {
  page = await fetchPage(page?.pageInfo.endCursor);
  for (const post of page.nodes) console.log(JSON.stringify(post));
} while (page.pageInfo.hasNextPage);
