export const POST_SCREEN = `query PostDetail($id: ID!) { post(id: $id) {
  body likeCount viewerHasLiked hashtags author { alias viewerFollowState } coffee { name shopUrl }
  comments(first: 5) { nodes { body author { alias } } } } }`;

export const TIMELINE_SCREEN = `query Timeline($after: String) { timeline(first: 20, after: $after) {
  edges { cursor node { body score likeCount viewerHasLiked author { alias } coffee { name } } }
  pageInfo { hasNextPage endCursor } } }`;
