import { serialIds } from '../platform/graphql/ids.ts';

export const partnerIds = serialIds('partner', 'prt_');
export const keyIds = serialIds('key', 'key_');

/** What a key's secret starts with. */
export const KEY_PREFIX = 'csk_';
