import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/sequencer.ts';

export default defineConfig({
  // Vite would load graphql's ES build for our code while Node loads the CommonJS one for dependencies.
  resolve: { alias: [{ find: /^graphql$/, replacement: 'graphql/index.js' }] },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/scratch.ts',
    sequence: { sequencer: SlowestFirst },
    reporters: ['default', './test/support/summary-reporter.ts'],
    // Loading the source again for each file would take a quarter of the run.
    isolate: false,
    execArgv: ['--max-semi-space-size=64'],
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
