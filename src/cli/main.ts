#!/usr/bin/env node
import { runProgram } from './program.ts';

// The reader has seen enough, as in `cafesocial usage --csv | head`.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

await runProgram(process.argv.slice(2));
