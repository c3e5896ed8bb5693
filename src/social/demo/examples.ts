import { postIds } from '../graph/ids.ts';
import type { DemoAccount } from './account.ts';
import { DEMO_POST_ID } from './community.ts';

const PUBLIC_FEED = `# Welcome to CafeSocial. Press the play button, or Ctrl-Enter.
#
# The response ends with extensions.cost: what this query was
# priced at, what it was charged, and what your budget holds.
# Here that is 1 + 5 × (a post + its author + its coffee) = 16.
#
# Ask for 100 posts and run it a few times to be throttled.
query PublicFeed {
  publicPosts(first: 5) {
    nodes {
      body
      score
      author { alias }
      coffee { name }
    }
  }
}
`;

const LOG_IN = `# Trades the email and password under Variables for a token.
# Send it under Headers, as the Timeline tab does.
# Members have a larger budget than visitors.
mutation LogIn($email: String!, $password: String!) {
  logIn(input: { email: $email, password: $password }) {
    token
    user { id alias }
  }
}
`;

const TIMELINE = `# The home screen, in one request. It needs a token under Headers:
#   { "Authorization": "Bearer cst_..." }
# For the next page, set the variable "after" to endCursor.
query Timeline($after: String) {
  timeline(first: 20, after: $after) {
    edges {
      cursor
      node {
        body
        score
        likeCount
        viewerHasLiked
        author { alias }
        coffee { name }
      }
    }
    pageInfo { hasNextPage endCursor }
  }
}
`;

const POST_SCREEN = `# A post with its author, coffee and first comments.
# The GraphQL-Cost header shows where the points go. Change it
# to "estimate" to learn a price without running the query.
query PostDetail($id: ID!) {
  post(id: $id) {
    body
    likeCount
    viewerHasLiked
    hashtags
    author { alias viewerFollowState }
    coffee { name shopUrl }
    comments(first: 5) {
      nodes { body author { alias } }
    }
  }
}
`;

/** GraphiQL's opening tabs. On the demo data, each runs as it is. */
export function exampleTabs(demo: DemoAccount | undefined) {
  const json = (value: object) => JSON.stringify(value, null, 2);
  return [
    { query: PUBLIC_FEED },
    { query: LOG_IN, variables: json({ email: demo?.email ?? '', password: demo?.password ?? '' }) },
    { query: TIMELINE, headers: json(demo ? { Authorization: `Bearer ${demo.token}` } : {}) },
    {
      query: POST_SCREEN,
      variables: json({ id: postIds.format(DEMO_POST_ID) }),
      headers: json({ 'GraphQL-Cost': 'explain' }),
    },
  ];
}
