/** The entry points of each package in `packages`, as modules of `src`. */
export const ENTRIES = {
  'cafesocial-cost-limit': {
    index: 'cost-limit/public.ts',
    apollo: 'cost-limit/adapters/apollo.ts',
    mercurius: 'cost-limit/adapters/mercurius/index.ts',
  },
  'cafesocial-paced-fetch': { index: 'client/index.ts' },
};
