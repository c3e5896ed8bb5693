import { readdirSync, readFileSync } from 'node:fs';
import { printSchemaWithDirectives } from '@graphql-tools/utils';
import { generateDrizzleJson, generateMigration } from 'drizzle-kit/api';
import { buildSchema, isIntrospectionType, isSpecifiedScalarType, validateSchema } from 'graphql';
import { expect, test } from 'vitest';
import { createAdminSchema } from '../src/partners/admin/schema.ts';
import { createSocialSchema } from '../src/social/schema.ts';

const SCHEMAS = Object.entries({
  'schema.graphql': createSocialSchema(),
  'docs/admin.graphql': createAdminSchema(),
});

test.for(SCHEMAS)('%s is current (npm run generate:schema)', async ([path, schema]) => {
  const printed = `${printSchemaWithDirectives(schema)}\n`;
  expect(validateSchema(buildSchema(printed))).toEqual([]);
  await expect(printed).toMatchFileSnapshot(`../${path}`);
});

test('the migrations are current (npm run generate:migration)', async () => {
  const latest = readdirSync('drizzle/meta')
    .filter((name) => name.endsWith('_snapshot.json'))
    .sort()
    .at(-1);
  const migrated = JSON.parse(readFileSync(`drizzle/meta/${latest}`, 'utf8'));
  const tables = Object.assign(
    {},
    ...Object.values(import.meta.glob('../src/**/tables.ts', { eager: true })),
  );
  expect(await generateMigration(migrated, generateDrizzleJson(tables))).toEqual([]);
});

test.for(SCHEMAS)('everything in %s has a description', ([, schema]) => {
  const types = Object.values(schema.getTypeMap()).filter(
    (type) => !isIntrospectionType(type) && !isSpecifiedScalarType(type),
  );
  const members = types.flatMap((type) => type.getValues?.() ?? Object.values(type.getFields?.() ?? {}));
  const everything = [...types, ...members, ...members.flatMap((member) => member.args ?? [])];
  expect(everything.filter(({ description }) => !description).map(({ name }) => name)).toEqual([]);
});
