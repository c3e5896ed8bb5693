import type { FieldRef, OutputRef, OutputShape, OutputType } from '@pothos/core';
import { DEFAULT_PAGE_SIZE, type Edge, type Page, type PageArguments } from '../paging/pages.ts';
import type { Seen, Viewer } from '../visibility/viewer.ts';
import type { Builder, ObjectRef, SocialTypes } from './builder.ts';

type Argument = PothosSchemaTypes.RootFieldBuilder<SocialTypes, unknown>['arg'];

/** The arguments of a connection field, and the annotation that prices it by them. */
export function paged(arg: Argument) {
  return {
    args: {
      first: arg.int({ defaultValue: DEFAULT_PAGE_SIZE, description: 'How many items. Each is paid for.' }),
      after: arg.string({ description: 'The `endCursor` of the page before.' }),
    },
    directives: { listSize: { slicingArguments: ['first'], sizedFields: ['edges', 'nodes'] } },
  };
}

/** A connection field that lists what belongs to its parent. `pageOf` comes from `nestedPages`. */
export function childList<Parent extends Seen<{ id: unknown }>, Type extends OutputType<SocialTypes>>(
  t: PothosSchemaTypes.ObjectFieldBuilder<SocialTypes, Parent>,
  pageOf: (viewer: Viewer, id: Parent['id'], page: PageArguments) => Promise<OutputShape<SocialTypes, Type>>,
  options: { type: Type; description: string },
): FieldRef<SocialTypes> {
  // Pothos cannot check a resolver against a type parameter.
  const field: { type: OutputType<SocialTypes>; description: string } = options;
  return t.field({
    ...field,
    ...paged(t.arg),
    resolve: ({ viewer, id }, page) => pageOf(viewer, id, page),
  });
}

/** For a list that also pages backward. `first` has no default, or the meter would price it beside `last`. */
export function pagedBothWays(arg: Argument) {
  const { args, directives } = paged(arg);
  return {
    args: {
      ...args,
      first: arg.int({
        description: `How many items, from the start. Each is paid for. A page with no size has ${DEFAULT_PAGE_SIZE}.`,
      }),
      last: arg.int({ description: 'How many items, from the end. Give it in place of `first`.' }),
      before: arg.string({ description: 'The `startCursor` of the page after.' }),
    },
    directives: {
      listSize: {
        ...directives.listSize,
        slicingArguments: ['first', 'last'],
        assumedSize: DEFAULT_PAGE_SIZE,
        requireOneSlicingArgument: false,
      },
    },
  };
}

export function addPageInfo(builder: Builder): void {
  builder.objectType('PageInfo', {
    description: 'Where a page stands in its list.',
    directives: { cost: { weight: 0 } },
    fields: (t) => ({
      hasNextPage: t.exposeBoolean('hasNextPage', {
        description: 'Whether more items follow this page. When paging backward, whether `before` was given.',
      }),
      hasPreviousPage: t.exposeBoolean('hasPreviousPage', {
        description:
          'When paging backward, whether more items precede this page. Otherwise, whether `after` was given.',
      }),
      startCursor: t.string({
        nullable: true,
        description: "The first item's cursor.",
        resolve: ({ edges }) => edges[0]?.cursor(),
      }),
      endCursor: t.string({
        nullable: true,
        description: "The last item's cursor. Pass it as `after` for the next page.",
        resolve: ({ edges }) => edges.at(-1)?.cursor(),
      }),
    }),
  });
}

/**
 * Adds the edge and connection types for `node`. Pothos' relay plugin is not used because it clamps the page
 * size silently, and a page must have the size that was priced.
 */
export function addConnection<Row>(builder: Builder, ref: ObjectRef<Row>) {
  const { name } = ref;
  // Pothos cannot check a resolver against a type parameter.
  const node: OutputRef = ref;
  const edge = builder.objectRef<Edge<Row>>(`${name}Edge`).implement({
    description: `A ${name}, and its place in a list.`,
    fields: (t) => ({
      cursor: t.string({
        description: 'Pass it as `after` to go on from here.',
        resolve: (item) => item.cursor(),
      }),
      node: t.field({
        type: node,
        description: 'The item. Its edge has paid for it.',
        directives: { cost: { weight: 0 } },
        resolve: (item) => item.node,
      }),
    }),
  });
  return builder.objectRef<Page<Row>>(`${name}Connection`).implement({
    description: 'A page of a list. An item costs one point, whether it is read through `edges` or `nodes`.',
    fields: (t) => ({
      edges: t.field({
        type: [edge],
        description: 'The items, with their cursors.',
        resolve: (page) => page.edges,
      }),
      nodes: t.field({
        type: [node],
        description: 'The items.',
        resolve: ({ edges }) => edges.map((item) => item.node),
      }),
      pageInfo: t.field({
        type: 'PageInfo',
        description: 'How to fetch the next page.',
        resolve: (page) => page,
      }),
    }),
  });
}
