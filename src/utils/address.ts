import { isIPv4 } from 'node:net';
import ipaddr from 'ipaddr.js';

/** An address as it is usually written, or undefined for a text that is none. */
export function plainAddress(written: string): string | undefined {
  if (isIPv4(written)) return written;
  const text = withoutPort(written);
  return ipaddr.isValid(text) ? ipaddr.process(text).toString() : undefined;
}

/** An IPv4 address, or an IPv6 one's /64, which is what one household is given. */
export function networkOf(address: string): string {
  if (!address.includes(':')) return address;
  return `${new ipaddr.IPv6([...ipaddr.IPv6.parse(address).parts.slice(0, 4), 0, 0, 0, 0])}/64`;
}

/** The id of the client that is only an IP address. */
export const addressId = (ip: string) => `ip:${networkOf(ip)}`;

/** Some load balancers add the client's port, which would give each connection a bucket of its own. */
export function withoutPort(address: string): string {
  return address.replace(/^([\d.]+):\d+$|^\[(.+)\](?::\d+)?$/, '$1$2');
}
