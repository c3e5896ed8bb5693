import { afterAll, inject } from 'vitest';
import { dropDatabases } from './postgres.ts';

// Left to the end of the run, the tests' databases would fill gigabytes.
afterAll(() => dropDatabases(inject('postgresUrl')));
