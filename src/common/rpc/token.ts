import { createHash, timingSafeEqual } from 'node:crypto';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

type Checker = (authorization: string | undefined) => boolean;

export function tokenChecker(clusterToken: string): Checker {
  return authorizationChecker(`Bearer ${clusterToken}`);
}

/** Tests an Authorization header, in time that says nothing of the right one. */
export function authorizationChecker(right: string): Checker {
  const expected = digest(right);
  return (authorization = '') => timingSafeEqual(digest(authorization), expected);
}
