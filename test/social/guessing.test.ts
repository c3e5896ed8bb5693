import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkGuess, memoryFailures, redisFailures } from '../../src/social/people/accounts/guessing.ts';
import { appForTest, ROOMY_POLICY } from '../support/app.ts';
import { times } from '../support/client.ts';
import { FUTURE, scriptsOnClock } from '../support/clocked-redis.ts';
import { programs } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';

const MINUTE = 60_000;

function testFailureStore(createStore) {
  /** `guess` answers the wait in milliseconds, or 0 if the password was checked. */
  function guesser() {
    const it = { now: FUTURE };
    const store = createStore(() => it.now);
    const own = { email: randomUUID(), address: randomUUID(), isKnownAddress: false };
    it.guess = ({ isRight = false, ...guess } = {}) =>
      checkGuess(store, { ...own, ...guess }, async () => isRight).then(
        () => 0,
        (error) => error.extensions.retryAfterMs,
      );
    it.guessAtOnce = (count, make = () => ({})) => Promise.all(times(count, (n) => it.guess(make(n))));
    return it;
  }

  test('after five failures the wait doubles, and is exact', async () => {
    const it = guesser();
    expect(await it.guessAtOnce(7)).toEqual([0, 0, 0, 0, 0, 1000, 1000]);
    for (const wait of [1000, 2000, 4000]) {
      it.now += wait - 1;
      expect(await it.guess()).toBe(1);
      it.now += 1;
      expect(await it.guess()).toBe(0);
    }
  });

  test('no account is ever locked', async () => {
    const it = guesser();
    await it.guessAtOnce(5);
    for (let attempt = 0; attempt < 30; attempt++) {
      const wait = await it.guess();
      expect(wait).toBeLessThanOrEqual(15 * MINUTE);
      it.now += wait;
      if (wait > 0) expect(await it.guess()).toBe(0);
    }
  });

  test('failures leave the window after 15 minutes', async () => {
    const it = guesser();
    await it.guessAtOnce(5);
    it.now += 15 * MINUTE;
    expect(await it.guessAtOnce(6)).toEqual([0, 0, 0, 0, 0, 1000]);
  });

  test('a right password is not a failure, and forgives none', async () => {
    const it = guesser();
    await it.guessAtOnce(4);
    for (let login = 0; login < 3; login++) expect(await it.guess({ isRight: true })).toBe(0);
    expect(await it.guessAtOnce(2)).toEqual([0, 1000]);
  });

  test('an address has twenty failures over all accounts, known to them or not', async () => {
    const waits = await guesser().guessAtOnce(21, () => ({ email: randomUUID(), isKnownAddress: true }));
    expect(waits).toEqual([...times(20, () => 0), 1000]);
  });
}

describe('in memory', () => testFailureStore(memoryFailures));

describe.skipIf(!programs.redis)('in Redis', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.stop());
  testFailureStore((clock) => redisFailures(scriptsOnClock(redis.client, clock)));
});

test("strangers' guesses slow strangers, known emails or not, and leave the member's own address alone", async () => {
  const app = await appForTest({ policy: { ...ROOMY_POLICY, trustedProxies: 1 } });
  const from = (address) => app.anonymous.with({ 'x-forwarded-for': address });
  const logIn = (email, password = 'a wrong guess') =>
    `logIn(input: { email: "${email}", password: "${password}" }) { token }`;
  await from('203.0.113.1').data(
    'mutation { signUp(input: { alias: "ana", email: "ana@example.com", password: "the right one" }) { token } }',
  );

  for (const email of ['nobody@example.com', 'ana@example.com']) {
    const responses = await Promise.all(
      times(7, (n) => from(`198.51.100.${n}`).query(`mutation { ${logIn(email)} }`)),
    );
    const throttled = responses.filter(({ code }) => code === 'LOGIN_THROTTLED');
    expect(throttled.map(({ status, headers }) => [status, headers.get('retry-after')])).toEqual(
      times(2, () => [429, '1']),
    );
  }
  expect(
    (await from('203.0.113.1').data(`mutation { ${logIn('ana@example.com', 'the right one')} }`)).logIn.token,
  ).toMatch(/^cst_/);

  const aliased = times(10, (n) => `g${n}: ${logIn('aliased@example.com')}`);
  const { body } = await from('198.51.100.99').query(`mutation { ${aliased} }`);
  expect(
    body.errors.filter(({ extensions }) => extensions.code === 'LOGIN_THROTTLED').length,
  ).toBeGreaterThan(2);
});
