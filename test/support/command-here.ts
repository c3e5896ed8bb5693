import { vi } from 'vitest';
import { runProgram } from '../../src/cli/program.ts';
import { temporaryFolder } from './processes.ts';

/** Runs a short command in this process, which saves a second over starting one. One at a time. */
export async function runHere(args, env = {}) {
  let output = '';
  const write = (text) => {
    output += text;
    return true;
  };
  const spies = [
    ...['log', 'error'].map((name) =>
      vi.spyOn(console, name).mockImplementation((text) => write(`${text}\n`)),
    ),
    ...[process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockImplementation(write)),
  ];
  const ownEnv = process.env;
  process.env = { DATA_DIR: temporaryFolder(), ...env };
  try {
    await runProgram(args);
    return { code: process.exitCode ?? 0, output };
  } finally {
    process.env = ownEnv;
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
