import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';
import proxyAddr from 'proxy-addr';
import type { Policy } from '../../platform/config/policy.ts';
import type { Logger } from '../../platform/log.ts';

/** The client's IPv4 address, or its IPv6 /64, which is what one household is given. */
export type AddressReader = (req: IncomingMessage) => string;

export function createAddressReader(trustedProxies: Policy['trustedProxies'], log: Logger): AddressReader {
  const isTrusted = trustOf(trustedProxies);
  let hasWarned = false;

  return (req) => {
    const peer = req.socket.remoteAddress ?? '';
    if (req.headers['x-forwarded-for'] === undefined) return networkOf(peer) ?? 'unknown';
    if (!hasWarned && !isTrusted(peer, 0)) {
      hasWarned = true;
      log.warn({ peer }, 'Ignoring X-Forwarded-For from a peer that is not in trustedProxies');
    }
    return networkOf(proxyAddr(req, isTrusted)) ?? networkOf(peer) ?? 'unknown';
  };
}

function trustOf(trustedProxies: Policy['trustedProxies']): (address: string, hop: number) => boolean {
  if (typeof trustedProxies === 'number') return (_, hop) => hop < trustedProxies;
  const isInRange = proxyAddr.compile(trustedProxies);
  return (address, hop) => isInRange(withoutPort(address), hop);
}

function networkOf(written: string): string | undefined {
  const text = withoutPort(written);
  if (!ipaddr.isValid(text)) return undefined;
  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0])}/64`;
}

/** Some load balancers add the client's port, which would give each connection a bucket of its own. */
function withoutPort(address: string): string {
  return address.replace(/^([\d.]+):\d+$|^\[(.+)\](?::\d+)?$/, '$1$2');
}
