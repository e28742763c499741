import { createHash, timingSafeEqual } from 'node:crypto';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Tests an Authorization header, in time that says nothing of the token. */
export function tokenChecker(clusterToken: string): (authorization: string | undefined) => boolean {
  const expected = digest(`Bearer ${clusterToken}`);
  return (authorization = '') => timingSafeEqual(digest(authorization), expected);
}
