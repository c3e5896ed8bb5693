import { readdirSync, readFileSync } from 'node:fs';
import { printSchemaWithDirectives } from '@graphql-tools/utils';
import { generateDrizzleJson, generateMigration } from 'drizzle-kit/api';
import { buildSchema, isIntrospectionType, isSpecifiedScalarType, validateSchema } from 'graphql';
import { expect, test } from 'vitest';
import { createAdminSchema } from '../src/control-plane/admin/schema.ts';
import { WEBHOOK_EVENTS } from '../src/social/app/policy.ts';
import { createSocialSchema } from '../src/social/app/schema.ts';

const SCHEMAS = Object.entries({
  'schema.graphql': createSocialSchema(),
  'docs/metering/admin.graphql': createAdminSchema(WEBHOOK_EVENTS),
});

test.for(SCHEMAS)('%s is current (npm run generate:schema)', async ([path, schema]) => {
  const printed = `${printSchemaWithDirectives(schema)}\n`;
  expect(validateSchema(buildSchema(printed))).toEqual([]);
  await expect(printed).toMatchFileSnapshot(`../${path}`);
});

const TABLES = Object.entries(
  import.meta.glob(['../src/**/tables.ts', '../src/**/tables/*.ts'], { eager: true }),
);

test.for(['gateway', 'social'])(
  'the migrations of %s are current (npm run generate:migration)',
  async (part) => {
    const latest = readdirSync(`drizzle/${part}/meta`)
      .filter((name) => name.endsWith('_snapshot.json'))
      .sort()
      .at(-1);
    const migrated = JSON.parse(readFileSync(`drizzle/${part}/meta/${latest}`, 'utf8'));
    const own = TABLES.filter(([path]) => path.includes('/src/social/') === (part === 'social'));
    const tables = Object.assign({}, ...own.map(([, exported]) => exported));
    expect(await generateMigration(migrated, generateDrizzleJson(tables))).toEqual([]);
  },
);

test.for(SCHEMAS)('everything in %s has a description', ([, schema]) => {
  const types = Object.values(schema.getTypeMap()).filter(
    (type) => !isIntrospectionType(type) && !isSpecifiedScalarType(type),
  );
  const members = types.flatMap((type) => type.getValues?.() ?? Object.values(type.getFields?.() ?? {}));
  const everything = [...types, ...members, ...members.flatMap((member) => member.args ?? [])];
  expect(everything.filter(({ description }) => !description).map(({ name }) => name)).toEqual([]);
});
