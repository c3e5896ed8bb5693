import fc from 'fast-check';
import { parseTree } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { membersOf, objectOf, withMember, withoutRepeatedKeys } from '../../src/utils/exact-json.ts';
import { ROOMY_POLICY } from '../support/app.ts';
import { fuzz, jsonObjectText, jsonText, mutated, objectText, spelled } from '../support/fuzz.ts';
import { scriptedProxy } from '../support/upstreams.ts';

const QUERY = 'query ($v: Json) { echo(value: $v) }';
const policy = { plans: { anonymous: ROOMY_POLICY.plans.anonymous } };

/** What another parser reads. An object is a Map, and a number is held as it was written. */
function exactly(text, node = parseTree(text)) {
  const { type, children, offset, length, value } = node;
  if (type === 'number') return { digits: text.slice(offset, offset + length) };
  if (type === 'array') return children.map((child) => exactly(text, child));
  if (type !== 'object') return value;
  return new Map(children.map(({ children: [key, inner] }) => [key.value, exactly(text, inner)]));
}

const repeatsKey = ({ type, children = [] }) =>
  (type === 'object' && new Set(children.map((it) => it.children[0].value)).size < children.length) ||
  children.some(repeatsKey);

test('JSON that is taken apart and put together keeps every value and digit', () =>
  fuzz(
    150,
    fc.property(jsonObjectText, (text) => {
      expect(exactly(objectOf(membersOf(text)))).toEqual(exactly(text));
      const unique = withoutRepeatedKeys(text);
      expect(JSON.parse(unique)).toEqual(JSON.parse(text));
      expect([exactly(unique), repeatsKey(parseTree(unique))]).toEqual([exactly(text), false]);
      expect(exactly(withMember(text, 'data', () => '1.0'))).toEqual(
        exactly(text).set('data', { digits: '1.0' }),
      );
    }),
  ));

test('a variable reaches the upstream as it was priced, with no key repeated', async () => {
  const { anonymous, received } = await scriptedProxy(policy);
  const variables = objectText(
    fc.array(fc.tuple(spelled(fc.constantFrom('v', 'other')), jsonText), { maxLength: 3 }),
  );
  await fuzz(
    25,
    fc.asyncProperty(variables, fc.boolean(), async (text, isGet) => {
      const { status } = await (isGet && text.length < 4000
        ? anonymous.get({ query: QUERY, variables: text })
        : anonymous.post(`{"variables":{"v":1},"query":"${QUERY}","variables":${text}}`));
      const { url, body: posted } = received.pop();
      const body = posted || `{"variables":${new URL(url, 'http://upstream').searchParams.get('variables')}}`;
      const priced = new Map([...exactly(text)].filter(([name]) => name === 'v'));
      expect([status, exactly(body).get('variables'), repeatsKey(parseTree(body))]).toEqual([
        200,
        priced,
        false,
      ]);
    }),
  );
});

const member = (name, value) => fc.tuple(spelled(fc.constant(name)), value);
const answers = objectText(
  fc.array(
    fc.oneof(
      { weight: 3, arbitrary: member('data', objectText(fc.tuple(member('echo', jsonText)))) },
      member(
        'errors',
        jsonText.map((text) => `[${text}]`),
      ),
      member('extensions', jsonObjectText),
      fc.tuple(spelled(fc.constantFrom('data', 'errors', 'extensions', 'other')), jsonText),
    ),
    { minLength: 1, maxLength: 4 },
  ),
);

function isGraphql(text) {
  try {
    const parsed = JSON.parse(text);
    return 'data' in parsed || 'errors' in parsed;
  } catch {
    return false;
  }
}

test("the client gets the upstream's answer with the cost added, or else as it is", async () => {
  const proxy = await scriptedProxy(policy);
  await fuzz(
    60,
    fc.asyncProperty(
      fc.oneof(answers, answers, mutated(answers)).map((text) => text.toWellFormed()),
      fc.constantFrom('', '\uFEFF', '\n'),
      fc.constantFrom(200, 200, 400, 401, 500, 503),
      async (answer, prefix, upstreamStatus) => {
        // The circuit's probe gets a good answer.
        proxy.answer = (res) =>
          res.req.headers['x-client-id']
            ? res.writeHead(upstreamStatus).end(prefix + answer)
            : res.end('{"data":{}}');
        const { status, text, cost } = await proxy.anonymous.query(QUERY);
        expect(proxy.logs.splice(0).filter(({ err }) => err)).toEqual([]);
        if (!isGraphql(answer)) {
          expect([status, text]).toEqual([upstreamStatus, (prefix + answer).replace(/^\uFEFF/, '')]);
          return;
        }
        expect(cost.throttleStatus).toBeDefined();
        const expected = exactly(answer);
        const extensions = expected.get('extensions') instanceof Map ? expected.get('extensions') : new Map();
        expected.set('extensions', extensions.set('cost', exactly(JSON.stringify(cost))));
        expect([status, exactly(text)]).toEqual([upstreamStatus, expected]);
      },
    ),
  );
});
