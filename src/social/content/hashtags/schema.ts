import { parseInput } from '../../../platform/graphql/input.ts';
import type { Builder } from '../../core/graph/builder.ts';
import { addConnection, childList, paged } from '../../core/graph/connections.ts';
import { hashtagIds } from '../../core/ids.ts';
import { searchText } from '../../core/input.ts';
import { hashtagName, hashtagsIn } from '../posts/hashtags.ts';
import { findHashtag, type Hashtag, hashtagsStartingWith, postsTagged } from './queries.ts';

export function addHashtags(builder: Builder): void {
  const hashtagType = builder.objectRef<Hashtag>('Hashtag').implement({
    description: 'A word that posts are tagged with.',
    interfaces: ['Node'],
    fields: (t) => ({
      id: t.id({ description: 'Such as `tag_geisha`.', resolve: ({ id }) => hashtagIds.format(id) }),
      name: t.exposeString('id', { description: 'In lower case, without the #.' }),
      posts: childList(t, postsTagged, {
        type: 'PostConnection',
        description: 'The posts that use it, newest first.',
      }),
    }),
  });
  const hashtagConnection = addConnection(builder, hashtagType);

  builder.objectField('Post', 'hashtags', (t) =>
    t.stringList({
      description: 'Taken from the body, in lower case, without the #.',
      resolve: (post) => hashtagsIn(post.body),
    }),
  );

  builder.queryField('hashtag', (t) =>
    t.field({
      type: hashtagType,
      nullable: true,
      description: 'A hashtag. Null if no post that the viewer may see uses it.',
      args: { name: t.arg.string({ required: true, description: 'In any case, with or without the #.' }) },
      resolve: (_, { name }, { viewer }) =>
        findHashtag(viewer, hashtagName(parseInput(searchText, name, 'name'))),
    }),
  );

  builder.queryField('hashtags', (t) =>
    t.field({
      type: hashtagConnection,
      description: 'The hashtags that start with a prefix, by name, of the posts that the viewer may see.',
      args: {
        prefix: t.arg.string({ required: true, description: 'In any case, with or without the #.' }),
        ...paged(t.arg).args,
      },
      directives: paged(t.arg).directives,
      resolve: (_, { prefix, ...page }, { viewer }) =>
        hashtagsStartingWith(viewer, hashtagName(parseInput(searchText, prefix, 'prefix').trim()), page),
    }),
  );
}
