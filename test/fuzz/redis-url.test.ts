import fc from 'fast-check';
// Only the parser is used, so nothing here can connect.
import { parseURL } from 'ioredis/built/utils/index.js';
import { expect, test } from 'vitest';
import { parseEnvironment } from '../../src/control-plane/environment.ts';
import { InputError } from '../../src/platform/errors.ts';
import { redisGroupAt } from '../../src/platform/redis/location.ts';
import { awkwardText, fuzz, mutated } from '../support/fuzz.ts';

const SECRET = 'hunter';

/** What the gateway would connect to, or undefined if it refuses the URL. */
function locationOf(REDIS_URL) {
  let url;
  try {
    url = parseEnvironment({ REDIS_URL }).redisUrl;
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain('REDIS_URL');
    expect(error.message).not.toContain(SECRET);
    return undefined;
  }
  const group = redisGroupAt(url);
  if (group) {
    const { nodes, access, sentinel } = group;
    return { nodes, username: access.username, password: access.password, db: sentinel?.db ?? 0 };
  }
  expect(url).toMatch(/^rediss?:/);
  const { host, port = 6379, username, password, db = '0' } = parseURL(url);
  return { nodes: [{ host, port: Number(port) }], username, password, db: Number.parseInt(db, 10) };
}

const node = fc.record(
  {
    host: fc.constantFrom('a.invalid', 'b_1.invalid', '192.0.2.1', '2001:db8::1'),
    port: fc.integer({ min: 1, max: 65_535 }),
  },
  { noNullPrototype: true },
);
const locations = fc
  .record({
    scheme: fc.constantFrom('redis', 'rediss'),
    kind: fc.constantFrom('', '+cluster', '+sentinel'),
    nodes: fc.array(node, { minLength: 1, maxLength: 3 }),
    username: fc.constantFrom('', 'app'),
    password: fc.tuple(awkwardText, awkwardText).map((ends) => ends.join(SECRET).toWellFormed()),
    db: fc.nat(15),
    // A secret read from a file often ends in a line break.
    end: fc.constantFrom('', '', '\n'),
  })
  .map(({ scheme, kind, nodes: all, username, password, db, end }) => {
    const nodes = kind ? all : all.slice(0, 1);
    const hosts = nodes.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`);
    const path = { '': `/${db}`, '+cluster': '', '+sentinel': `/main/${db}` }[kind];
    const urlWith = (written) => `${scheme}${kind}://${username}:${written}@${hosts}${path}${end}`;
    return {
      encoded: urlWith(encodeURIComponent(password)),
      unencoded: urlWith(password),
      expected: { nodes, username, password, db: path ? db : 0 },
    };
  });

test('a URL gives the servers, credentials and database that it was made from', () =>
  fuzz(
    100,
    fc.property(locations, ({ encoded, expected }) => {
      expect(locationOf(encoded)).toEqual(expected);
    }),
  ));

test('a password that is not percent-encoded is refused, or leaves the servers as they are', () =>
  fuzz(
    300,
    fc.property(locations, ({ unencoded, expected: { nodes, db } }) => {
      // This is also a right URL for another server, with an option that holds an "@".
      fc.pre(!/\?[^#]*=[^&#]*@/.test(unencoded));
      expect(locationOf(unencoded) ?? { nodes, db }).toMatchObject({ nodes, db });
    }),
  ));

test('a damaged URL is refused at the start, or can be read', () =>
  fuzz(
    400,
    fc.property(mutated(locations.map(({ encoded }) => encoded)), (url) => {
      const { nodes = [], db = 0 } = locationOf(url) ?? {};
      expect([db, ...nodes.map(({ port }) => port)].filter((it) => !Number.isInteger(it))).toEqual([]);
    }),
  ));
