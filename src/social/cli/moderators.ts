import { type Command, Option } from 'commander';
import { InputError } from '../../platform/errors.ts';
import { table } from '../../platform/terminal/table.ts';
import type { Scope } from '../safety/moderation/moderators.ts';
import { withDatabase } from './database.ts';

const load = () => import('../safety/moderation/moderators.ts');

export function addModeratorsCommand(program: Command): void {
  const moderators = program.command('moderators').description('Appoint and dismiss moderators.');
  moderators
    .command('list', { isDefault: true })
    .description('List the moderators.')
    .action(async () => {
      const found = await withDatabase((await load()).listModerators);
      console.log(
        table(
          found.map(({ alias, scopes }) => ({ alias, scopes: scopes.join(' ') })),
          'No moderators yet.',
        ),
      );
    });
  moderators
    .command('appoint <alias>')
    .description("Set a member's scopes.")
    .addOption(
      new Option('--scopes <scopes...>', 'read sees the queue, and write decides')
        .choices(['read', 'write'])
        .default(['read', 'write']),
    )
    .action((alias: string, { scopes }: { scopes: Scope[] }) => changeScopes(alias, scopes));
  moderators
    .command('dismiss <alias>')
    .description("Remove a member's scopes.")
    .action((alias: string) => changeScopes(alias, []));
}

async function changeScopes(alias: string, scopes: Scope[]): Promise<void> {
  const { setScopes } = await load();
  if (!(await withDatabase((db) => setScopes(db, alias, scopes))))
    throw new InputError(`No member has the alias ${JSON.stringify(alias)}.`);
  console.log(scopes.length > 0 ? `${alias} may ${scopes.join(' and ')}.` : `${alias} is not a moderator.`);
}
