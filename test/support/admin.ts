import { bearer, clientOf } from './client.ts';

export const ADMIN_TOKEN = 'admin-token-for-tests';

const TOTALS = 'requests points throttled wouldRefuse';

/** What an operator does, through a gateway's admin routes. */
export function adminOf({ url, adminUrl }) {
  const admin = clientOf(`${adminUrl}/admin/graphql`, bearer(ADMIN_TOKEN));

  async function newKey(partnerId) {
    const mutation = 'mutation ($partnerId: ID!) { createApiKey(partnerId: $partnerId) { id secret } }';
    return (await admin.data(mutation, { partnerId })).createApiKey;
  }

  return {
    admin,
    newKey,
    /** A new partner, as a client that sends its key. */
    async partner(overrides, plan = 'free') {
      const mutation = 'mutation ($input: CreatePartnerInput!) { createPartner(input: $input) { id } }';
      const { id } = (await admin.data(mutation, { input: { name: 'Test partner', plan, overrides } }))
        .createPartner;
      const key = await newKey(id);
      const headers = { 'x-api-key': key.secret };
      return { ...clientOf(`${url}/graphql`, headers), id, key, headers };
    },
    updatePartner: (id, input) =>
      admin.query(
        `mutation ($id: ID!, $input: UpdatePartnerInput!) { updatePartner(id: $id, input: $input) {
          overridden plan { name capacity maxQueryCost dailyQuota } } }`,
        { id, input },
      ),
    async usageOf(clientId, selection = TOTALS, from = '2000-01-01', to = '2200-01-01') {
      const query = `query ($clientId: ID!, $from: DateTime!, $to: DateTime!) {
        usage(clientId: $clientId, from: $from, to: $to) { ${selection} } }`;
      return (await admin.data(query, { clientId, from, to })).usage;
    },
    metrics: async () => (await fetch(`${adminUrl}/metrics`, { headers: bearer(ADMIN_TOKEN) })).text(),
  };
}
