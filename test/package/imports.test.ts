import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';

const PRINT_EACH_MODULE = `import { writeSync } from 'node:fs';
  export const load = (url, context, next) => (writeSync(1, url + '\\n'), next(url, context));`;

/** The packages, and the folders of this one, that an import loads. */
function loadedBy(specifier) {
  const hooks = JSON.stringify(`data:text/javascript,${encodeURIComponent(PRINT_EACH_MODULE)}`);
  const program = `(await import('node:module')).register(${hooks}); await import('${specifier}');`;
  const urls = execFileSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' });
  const parts = [...urls.matchAll(/.*\/node_modules\/([^/]+)|\/(dist\/[^/]+)\/(?!.*node_modules)/g)];
  return [...new Set(parts.map(([, dependency, folder]) => dependency ?? folder))].sort();
}

test('the plugin loads nothing of the gateway', () => {
  expect(loadedBy('cafesocial-gateway/cost-limit')).toEqual([
    'dist/cost-limit',
    'graphql',
    'graphql-query-complexity',
    'ipaddr.js',
    'lru-cache',
  ]);
});
