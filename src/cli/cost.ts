import { type Command, InvalidArgumentError } from 'commander';
import type { CostFlags } from './cost/check.ts';
import { HEADER_FLAG } from './schema-flags.ts';

export function addCostCommand(program: Command): void {
  program
    .command('cost')
    .description('Price operations against any schema.')
    .argument('<files...>', 'GraphQL documents, which may share fragments, or manifests in .json files')
    .requiredOption('--schema <file or url>', 'SDL, introspection JSON, or an API to introspect')
    .option(...HEADER_FLAG)
    .option('--variables <file>', 'a JSON object, for all of the operations')
    .option('--max <points>', 'exit with 1 if an operation costs more', points)
    .option('--json', 'print JSON, for scripts')
    .addHelpText('after', '\nWeights, list sizes and limits come from CONFIG_FILE.')
    .action(async (files: string[], flags: CostFlags) => {
      const { checkCosts } = await import('./cost/check.ts');
      process.exitCode = await checkCosts(files, flags);
    });
}

function points(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number of points.');
  return Number(text);
}
