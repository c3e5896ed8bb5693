import { buildSchema } from 'graphql';
import { describe, expect, test } from 'vitest';
import { plansSchema } from '../../src/control-plane/policy/plans.ts';
import { createGateway } from '../../src/gateway/index.ts';
import { ADMIN_TOKEN } from '../support/admin.ts';
import { appForSuite, appForTest, newDatabase, stillPlan } from '../support/app.ts';
import { times } from '../support/client.ts';
import { runHere } from '../support/command-here.ts';
import { programs } from '../support/programs.ts';

const schema = buildSchema('type Query { hello: String }');
const identify = (_, { token }) => token && { id: 'reader', partnerId: token };
const OPTIONS = {
  policy: { plans: { gold: stillPlan(77) } },
  hasWorker: false,
  create: (given) => createGateway({ ...given, schema, identify }),
};

describe.for(programs.postgres ? ['PGlite', 'PostgreSQL'] : ['PGlite'])(
  'the directory, on %s',
  (database) => {
    const app = appForSuite({ ...OPTIONS, database });
    const run = (line) => runHere([...line.split(' '), '--url', app.url], { ADMIN_TOKEN });

    test('gives any client a mode, shows it and clears it', async () => {
      const { directory } = app.stores;
      for (const id of ['shop:ana', (await app.partner()).id]) {
        expect(directory.hasModes).toBe(false);
        await run(`clients update ${id} --mode observe`);
        await run(`clients suspend ${id}`);
        expect([directory.get(id).mode, directory.hasModes]).toEqual(['observe', true]);
        expect((await run(`clients show ${id}`)).output).toMatch(/ MODE\n.* observe$/m);
        await run(`clients resume ${id}`);
        await run(`clients update ${id} --mode enforce`);
        expect(await app.admin.data(`{ client(id: "${id}") { mode } }`)).toEqual({
          client: { mode: 'ENFORCE' },
        });
        // A mode does not vouch for an unverified key, as a plan does.
        expect(directory.hasTerms('shop:ana')).toBe(false);
        expect(JSON.parse((await run(`clients update ${id} --clear-mode --json`)).output).mode).toBeNull();
      }
      expect([directory.get('shop:ana'), directory.hasModes]).toEqual([undefined, false]);
    });

    test('refuses a mode that there is not, and a partner with no plan', async () => {
      for (const [line, message] of [
        ['shop:ana --mode shadow', 'Allowed choices are enforce, observe'],
        ['shop:ana --mode observe --clear-mode', 'cannot be used with'],
        ['prt_9999 --mode observe', 'no such client'],
        [`${(await app.partner()).id} --clear-plan`, '"plan" cannot be null'],
      ])
        expect(await run(`clients update ${line}`)).toEqual({
          code: 2,
          output: expect.stringContaining(message),
        });
    });

    test('lists only partners, in the order of their numbers', async () => {
      const { directory } = app.stores;
      await directory.update('prt:1', { plan: 'pro' });
      await Promise.all(times(11, () => directory.createPartner({ name: 'A', plan: 'free' })));
      const { partners } = await app.admin.data('{ partners(first: 3, after: "prt_8") { id } }');
      expect(partners.map(({ id }) => id)).toEqual(['prt_9', 'prt_10', 'prt_11']);
      expect(await directory.findPartner('prt:1')).toBeUndefined();
    });
  },
);

test('the terms in force are one object, until the record or the policy changes', async () => {
  const { directory } = (await appForTest(OPTIONS)).stores;
  const { plans } = directory;
  const partner = await directory.createPartner({ name: 'A', plan: 'gold', overrides: { maxDebt: 1 } });
  await directory.update('shop:ana', { overrides: { maxDebt: 2 } });
  await directory.update('shop:bo', { plan: 'gold' });
  const all = () => [
    directory.planOf(partner.id),
    directory.planOf('shop:ana'),
    ...['shop:ana', 'shop:bo', 'shop:unset'].map((id) => directory.planOf(id, plans.find('pro'))),
  ];
  const described = () => all().map(({ name, maxDebt }) => `${name} ${maxDebt}`);
  const before = all();
  await directory.refresh();
  for (const [at, plan] of all().entries()) expect(plan).toBe(before[at]);
  expect(described()).toEqual(['gold 1', 'member 2', 'pro 2', 'gold null', 'pro null']);

  await directory.update('shop:ana', { overrides: { maxDebt: 3 } });
  plans.replace(plansSchema.parse({ pro: { maxDebt: 4 } }));
  expect(described()).toEqual(['free 1', 'member 3', 'pro 3', 'pro 4', 'pro 4']);
});

test.skipIf(!programs.postgres)(
  'a new partner works at once on another instance, by a key or a token',
  async () => {
    const env = await newDatabase();
    const [first, second] = [await appForTest({ ...OPTIONS, env }), await appForTest({ ...OPTIONS, env })];
    await second.stores.directory.stop();
    const capacity = async (headers) => {
      const { code, cost } = await second.anonymous.query('{ hello }', {}, headers);
      return code ?? cost.throttleStatus.maximumAvailable;
    };
    expect(await capacity((await first.partner({}, 'gold')).headers)).toBe(77);
    expect(await capacity({ authorization: `Bearer ${(await first.partner({}, 'gold')).id}` })).toBe(77);
    expect(await capacity({ authorization: 'Bearer prt_9999' })).toBe('INVALID_CREDENTIAL');
  },
);
