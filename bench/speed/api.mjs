// The schema, resolvers and data that every contender serves: CafeSocial's two screens, from memory.
import { buildSchema } from 'graphql';
import { range } from '../support/measure.mjs';

export const POSTS = 5000;

const TYPES = `
  directive @cost(weight: Int!) on FIELD_DEFINITION | OBJECT
  directive @listSize(slicingArguments: [String!], sizedFields: [String!]) on FIELD_DEFINITION

  type Query {
    post(id: ID!): Post
    timeline(first: Int = 20, after: String): PostConnection @listSize(slicingArguments: ["first"], sizedFields: ["edges"])
  }
  type Post {
    body: String!  score: Int  likeCount: Int!  viewerHasLiked: Boolean!  hashtags: [String!]!  author: User!  coffee: Coffee
    comments(first: Int = 20): CommentConnection! @listSize(slicingArguments: ["first"], sizedFields: ["nodes"])
  }
  type User { alias: String!  viewerFollowState: FollowState! }
  enum FollowState { NONE FOLLOWING }
  type Coffee { name: String!  shopUrl: String! }
  type Comment { body: String!  author: User! }
  type CommentConnection { nodes: [Comment!]! }
  type PostConnection { edges: [PostEdge!]!  pageInfo: PageInfo! }
  type PostEdge { cursor: String!  node: Post! @cost(weight: 0) }
  type PageInfo @cost(weight: 0) { hasNextPage: Boolean!  endCursor: String }
`;

const users = range(1000, (id) => ({ id, alias: `taster_${id}` }));
const coffees = range(50, (id) => ({
  name: `Finca ${id} Geisha`,
  shopUrl: `https://shop.example.com/${id}`,
}));
const posts = range(POSTS, (id) => ({
  id,
  body: `Jasmine, bergamot and a long honey finish. Sweeter as it cools. Tasting ${id}. #geisha #v60`,
  score: 70 + (id % 30),
  likeCount: id % 97,
  hashtags: ['geisha', 'v60'],
  authorId: (id * 7) % users.length,
  // Some have no coffee or few comments, so that most requests are due a refund.
  coffeeId: id % 4 ? id % coffees.length : null,
  comments: range(id % 9, (n) => ({
    body: `I found peach in it too. (${n})`,
    authorId: (id + n) % users.length,
  })),
}));

const author = ({ authorId }) => users[authorId];

export const resolvers = {
  Query: {
    post: async (_, { id }) => posts[Number(id.slice('pub_'.length))],
    async timeline(_, { first, after }) {
      const from = after ? Number(after.slice('at_'.length)) + 1 : 0;
      const edges = posts.slice(from, from + first).map((node) => ({ cursor: `at_${node.id}`, node }));
      return {
        edges,
        pageInfo: { hasNextPage: from + first < posts.length, endCursor: edges.at(-1)?.cursor },
      };
    },
  },
  Post: {
    author,
    coffee: ({ coffeeId }) => coffees[coffeeId],
    viewerHasLiked: ({ id }) => id % 5 === 0,
    comments: async ({ comments }, { first }) => ({ nodes: comments.slice(0, first) }),
  },
  User: { viewerFollowState: ({ id }) => (id % 2 ? 'FOLLOWING' : 'NONE') },
  Comment: { author },
};

export const schema = buildSchema(TYPES);
for (const [type, fields] of Object.entries(resolvers)) {
  for (const [name, resolve] of Object.entries(fields))
    schema.getType(type).getFields()[name].resolve = resolve;
}
