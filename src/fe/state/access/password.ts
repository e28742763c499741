/**
 * MySQL's two challenge-response methods. Both need the server to hold the password hashed twice without salt, so that
 * is what the catalog stores: `sha1:sha256` in hex, or nothing for an empty password.
 */
import { hash, timingSafeEqual } from 'node:crypto';

const METHODS = { mysql_native_password: 'sha1', caching_sha2_password: 'sha256' } as const;

export type PasswordMethod = keyof typeof METHODS;

export interface PasswordProof {
  method: PasswordMethod;
  challenge: Buffer;
  response: Buffer;
}

export function isPasswordMethod(name: string): name is PasswordMethod {
  return Object.hasOwn(METHODS, name);
}

function digest(algorithm: string, ...parts: Uint8Array[]): Buffer {
  return hash(algorithm, Buffer.concat(parts), 'buffer');
}

export function hashPassword(password: string): string {
  if (password === '') return '';
  const twice = (algorithm: string): string =>
    digest(algorithm, digest(algorithm, Buffer.from(password))).toString('hex');
  return Object.values(METHODS).map(twice).join(':');
}

/** `offered` is the password itself, as HTTP sends it, or a MySQL client's proof of it. */
export function passwordMatches(storedHash: string, offered: string | PasswordProof): boolean {
  if (typeof offered === 'string') {
    const sameLength = (text: string): Buffer => digest('sha256', Buffer.from(text));
    return timingSafeEqual(sameLength(hashPassword(offered)), sameLength(storedHash));
  }
  const { method, challenge, response } = offered;
  if (storedHash === '') return response.length === 0;
  const isNative = method === 'mysql_native_password';
  const algorithm = METHODS[method];
  const stored = Buffer.from(storedHash.split(':')[isNative ? 0 : 1] ?? '', 'hex');
  // The response is the password's first hash, masked with something that only a holder of the second can compute.
  const mask = isNative ? digest(algorithm, challenge, stored) : digest(algorithm, stored, challenge);
  const firstHash = response.map((byte, index) => byte ^ (mask[index] ?? 0));
  return timingSafeEqual(digest(algorithm, firstHash), stored);
}
