import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import { bearer } from '../support/client.ts';
import { listening, scriptedProxy } from '../support/upstreams.ts';

async function sent(proxy, headers) {
  const response = await proxy.anonymous.query('{ books { title } }', {}, headers);
  return { ...response, upstream: proxy.received.pop()?.headers };
}

test('our keys stay behind, and other credentials and chosen headers go on', async () => {
  const proxy = await scriptedProxy({
    trustedProxies: 1,
    proxy: { transparent: false, forwardHeaders: ['Accept-Language'] },
  });
  const { id, key } = await proxy.partner();
  const theirs = {
    authorization: 'Basic YTpi',
    'x-api-key': 'theirs',
    cookie: 'a=1',
    'accept-language': 'pt',
  };
  const forged = {
    'x-client-id': 'prt_9',
    'x-forwarded-for': '198.51.100.9, 2001:db8::7',
    'x-unlisted': '1',
  };

  const { upstream } = await sent(proxy, { ...theirs, ...forged });
  expect(upstream).toMatchObject({
    ...theirs,
    'x-client-id': 'ip:2001:db8::/64',
    'x-forwarded-for': '2001:db8::7',
  });
  expect(upstream).not.toHaveProperty('x-unlisted');

  for (const ours of [{ 'x-api-key': key.secret }, bearer(key.secret)]) {
    const { upstream } = await sent(proxy, { ...theirs, ...ours });
    expect(upstream['x-client-id']).toBe(id);
    expect(Object.keys(theirs).filter((name) => !(name in upstream))).toEqual(Object.keys(ours));
  }
  for (const mistyped of [
    { authorization: key.secret },
    { authorization: `Bearer${key.secret}` },
    { 'x-api-key': `"${key.secret}"` },
    { 'x-api-key': 'csk_unknown' },
  ]) {
    expect(await sent(proxy, mistyped)).toMatchObject({ status: 401, upstream: undefined });
  }
  expect((await sent(proxy, { cookie: `key=${key.secret}` })).upstream).not.toHaveProperty('cookie');
});

describe('a JWT', async () => {
  const [ours, theirs] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
  const keys = JSON.stringify({
    keys: await Promise.all(
      [await generateKeyPair('ES256'), ours].map(({ publicKey }) => exportJWK(publicKey)),
    ),
  });
  const CLAIMS = { iss: 'https://id.example.com', aud: 'shop', sub: 'ana', exp: 2 ** 32 };
  const token = async (claims, { privateKey } = ours) =>
    bearer(await new SignJWT({ ...CLAIMS, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(privateKey));

  async function proxyWithKeys(answer = (_, res) => res.end(keys)) {
    const { url } = await listening(answer);
    return scriptedProxy({
      proxy: { clients: [{ name: 'jwt', jwt: { jwksUrl: url, issuer: CLAIMS.iss, audience: CLAIMS.aud } }] },
    });
  }

  test('names the client and its plan, and is sent on', async () => {
    const proxy = await proxyWithKeys();
    for (const [claims, id, capacity] of [
      [{ plan: 'pro' }, 'jwt:ana', 20_000],
      [{ plan: 'unknown', sub: 'joão\r\n\0' }, 'jwt:jo%C3%A3o%0D%0A%00', 6000],
    ]) {
      const headers = await token(claims);
      expect(await sent(proxy, headers)).toMatchObject({
        upstream: { ...headers, 'x-client-id': id },
        cost: { throttleStatus: { maximumAvailable: capacity } },
      });
      expect(await proxy.usageOf(id, 'requests')).toEqual({ requests: 1 });
    }
    expect((await sent(proxy, bearer('opaque'))).upstream['x-client-id']).toBe('ip:127.0.0.1');
  });

  test('that is not right in every way gets 401', async () => {
    const proxy = await proxyWithKeys();
    for (const headers of [
      await token({ iss: 'https://other.example.com' }),
      await token({ aud: 'other' }),
      await token({ exp: 1 }),
      await token({ sub: undefined }),
      await token({}, theirs),
      bearer(new UnsecuredJWT(CLAIMS).encode()),
    ]) {
      expect(await sent(proxy, headers)).toMatchObject({ status: 401, upstream: undefined });
    }
  });

  test('gets 503 while the keys cannot be fetched', async () => {
    const proxy = await proxyWithKeys((_, res) => res.writeHead(500).end());
    expect((await sent(proxy, await token())).code).toBe('SERVICE_UNAVAILABLE');
  });
});
