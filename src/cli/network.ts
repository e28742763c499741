import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { createSecureContext } from 'node:tls';
import { isLoopback } from '../common/address.ts';
import { messageOf } from '../common/errors.ts';
import type { Tls } from '../common/tls.ts';
import type { SettingsOf } from './schema.ts';

type NetworkSettings = Pick<
  SettingsOf<'fe'>,
  'host' | 'advertiseHost' | 'tlsCert' | 'tlsKey' | 'tlsCa' | 'allowPlaintext'
>;

const EVERY_ADDRESS = ['0.0.0.0', '::'];

function loadTls({ tlsCert, tlsKey, tlsCa }: NetworkSettings): Tls | undefined {
  if (!tlsCert && !tlsKey && !tlsCa) return undefined;
  if (!tlsCert || !tlsKey) throw new Error('TLS needs both --tls-cert and --tls-key');
  try {
    const tls = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey), ca: tlsCa ? readFileSync(tlsCa) : undefined };
    createSecureContext(tls);
    return tls;
  } catch (error) {
    throw new Error(`--tls-cert, --tls-key, --tls-ca: expected PEM files with a matching key: ${messageOf(error)}`);
  }
}

/** Refuses to send passwords and the cluster token off this machine in the clear, unless told to. */
export function secureNetwork(
  settings: NetworkSettings,
  peerHosts: string[] = [],
): { tls?: Tls; advertiseHost: string } {
  const { host, allowPlaintext, advertiseHost = EVERY_ADDRESS.includes(host) ? hostname() : host } = settings;
  if (EVERY_ADDRESS.includes(advertiseHost)) {
    throw new Error(`--advertise-host: expected an address that other machines can reach, got '${advertiseHost}'`);
  }
  const tls = loadTls(settings);
  const outside = [host, ...peerHosts].find((name) => !isLoopback(name));
  if (outside !== undefined && !tls && !allowPlaintext) {
    const remedy = 'Give --tls-cert and --tls-key, or --allow-plaintext on a network that you trust';
    throw new Error(`${outside} is not a loopback address, so it needs TLS. ${remedy}`);
  }
  return { tls, advertiseHost };
}
