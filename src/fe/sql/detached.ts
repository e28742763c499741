/** A copy for keeping. A piece cut from a statement's text keeps all of that text alive, uncounted. */
export const detached = (text: string): string => Buffer.from(text).toString();
