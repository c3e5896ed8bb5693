import { type Command, Option } from 'commander';
import { z } from 'zod';
import { InputError } from '../platform/errors.ts';
import { print, table } from '../platform/terminal/table.ts';
import { type AdminFlags, adminCommand, ask } from './admin-client.ts';

const registration = z.object({
  id: z.string(),
  name: z.string(),
  redirectUris: z.array(z.string()),
  isPublicClient: z.boolean(),
});
const REGISTRATION = `{ ${Object.keys(registration.shape).join(' ')} }`;

interface OAuthFlags extends AdminFlags {
  readonly redirectUri?: readonly string[];
  readonly clearRedirectUris?: boolean;
  readonly publicClient?: boolean;
}

export function addOAuthCommand(partners: Command): void {
  adminCommand(partners, 'oauth <id>', "Show or change a partner's OAuth registration.")
    .option('--redirect-uri <uri...>', 'where users may be sent back to. They replace the present ones')
    .addOption(
      new Option('--clear-redirect-uris', 'let no more users connect its app').conflicts('redirectUri'),
    )
    .option('--public-client', 'issue tokens without a key, for a mobile or browser app')
    .option('--no-public-client', 'ask for a key as the client secret')
    .action(register);
}

async function register(id: string, flags: OAuthFlags): Promise<void> {
  const input = {
    redirectUris: flags.clearRedirectUris ? [] : flags.redirectUri,
    isPublicClient: flags.publicClient,
  };
  const query = `query ($id: ID!) { partner(id: $id) ${REGISTRATION} }`;
  const mutation = `mutation ($id: ID!, $input: UpdatePartnerInput!) { updatePartner(id: $id, input: $input) ${REGISTRATION} }`;
  const found = Object.values(input).every((value) => value === undefined)
    ? await ask(flags, registration.nullable(), query, { id })
    : await ask(flags, registration, mutation, { id, input });
  if (!found) throw new InputError('There is no such partner.');
  const rows = found.redirectUris.map((uri) => ({
    'client id': found.id,
    name: found.name,
    type: found.isPublicClient ? 'public' : 'confidential',
    'redirect uri': uri,
  }));
  print(
    flags,
    found,
    table(rows, 'No redirect URIs, so users cannot connect its app. Add one with --redirect-uri.'),
  );
}
