import { serialIds } from '../platform/graphql/ids.ts';

export const partnerIds = serialIds('partner', 'prt_');
export const keyIds = serialIds('key', 'key_');
