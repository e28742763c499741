import { BlockList, isIPv6 } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return host === 'localhost' || LOOPBACK.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** Reads `host:port` or `[IPv6]:port`. */
export function parseAddress(address: string): { host: string; port: number } | undefined {
  const [, name, bracketed = '', digits] = /^(?:([\w.-]{1,253})|\[(.+)\]):(\d{1,5})$/.exec(address.trim()) ?? [];
  const port = Number(digits);
  if (!(port >= 1 && port <= 65_535) || (name === undefined && !isIPv6(bracketed))) return undefined;
  return { host: (name ?? bracketed).toLowerCase(), port };
}
