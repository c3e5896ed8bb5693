import { addCoffeesCommand, addInboxesCommand, addMigrateCommand, addSeedCommand } from './database.ts';
import { addModeratorsCommand } from './moderators.ts';
import { addServeCommand } from './serve.ts';
import { addWorkerCommand } from './worker.ts';

/** What CafeSocial adds to the `cafesocial` command. */
export const commands = [
  addServeCommand,
  addWorkerCommand,
  addMigrateCommand,
  addModeratorsCommand,
  addCoffeesCommand,
  addSeedCommand,
  addInboxesCommand,
];
