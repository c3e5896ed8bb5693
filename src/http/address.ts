import type { IncomingMessage } from 'node:http';
import proxyAddr from 'proxy-addr';
import type { Policy } from '../control-plane/policy/policy.ts';
import type { Logger } from '../platform/log.ts';
import { plainAddress, withoutPort } from '../utils/address.ts';

/** The nearest address that is not a trusted proxy's. */
export type AddressReader = (req: IncomingMessage) => string;

export function createAddressReader(trustedProxies: Policy['trustedProxies'], log: Logger): AddressReader {
  const isTrusted = trustOf(trustedProxies);
  let hasWarned = false;

  return (req) => {
    const peer = req.socket.remoteAddress ?? '';
    if (req.headers['x-forwarded-for'] === undefined) return plainAddress(peer) ?? 'unknown';
    if (!hasWarned && !isTrusted(peer, 0)) {
      hasWarned = true;
      log.warn({ peer }, 'Ignoring X-Forwarded-For from a peer that is not in trustedProxies');
    }
    return plainAddress(proxyAddr(req, isTrusted)) ?? plainAddress(peer) ?? 'unknown';
  };
}

/** Whether a request's own connection comes from a trusted proxy. The policy is read at each call. */
export function createProxyCheck(source: {
  readonly policy: Pick<Policy, 'trustedProxies'>;
}): (req: IncomingMessage) => boolean {
  let { trustedProxies } = source.policy;
  let isTrusted = trustOf(trustedProxies);
  return (req) => {
    if (trustedProxies !== source.policy.trustedProxies) {
      ({ trustedProxies } = source.policy);
      isTrusted = trustOf(trustedProxies);
    }
    return isTrusted(req.socket.remoteAddress ?? '', 0);
  };
}

function trustOf(trustedProxies: Policy['trustedProxies']): (address: string, hop: number) => boolean {
  if (typeof trustedProxies === 'number') return (_, hop) => hop < trustedProxies;
  const isInRange = proxyAddr.compile(trustedProxies);
  return (address, hop) => isInRange(withoutPort(address), hop);
}
