import type { ApplicationServices } from '../../gateway/index.ts';

const DEMO_PARTNER = { name: 'Demo Roasters (demo data)', plan: 'free' };

/** Adds a partner to a directory that has none, and returns its key. Only its hash is kept. */
export async function addDemoPartner(
  directory: ApplicationServices['directory'],
): Promise<string | undefined> {
  if ((await directory.listPartners({ first: 1, afterId: 0 })).length > 0) return undefined;
  const { id } = await directory.createPartner(DEMO_PARTNER);
  return (await directory.keys.create(id, { label: 'demo' })).secret;
}
