import { lookup } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Agent, buildConnector } from 'undici';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** False for loopback, private, link-local and every other special range, in any notation. */
export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  return parsed.range() === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6));
}

/** It checks the very addresses that it connects to, so a name cannot point elsewhere after a check. */
export function publicOnlyAgent(): Agent {
  const connect = buildConnector({ lookup: publicLookup });
  return new Agent({
    connect(options, done) {
      // Node looks up no literal address.
      if (isIP(options.hostname) && !isPublicAddress(options.hostname)) done(notPublic(), null);
      else connect(options, done);
    },
  });
}

const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, options, (error, found, family) => {
    if (error) return done(error, found, family);
    const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
    done(addresses.every(isPublicAddress) ? null : notPublic(), found, family);
  });

function notPublic(): Error {
  return new Error('The address is not public. To allow it, set webhooks.allowPrivateAddresses.');
}
