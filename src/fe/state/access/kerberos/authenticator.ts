/** Finds the part of a Kerberos token that is made anew for each login. Anyone can change the wrapping around it. */

const GSS_TOKEN = 0x60;
const AP_REQUEST = 0x6e;
const SEQUENCE = 0x30;
const OCTETS = 0x04;
const field = (index: number): number => 0xa0 + index;
/** From RFC 4178's NegTokenInit to its mechToken, and from RFC 4120's AP-REQ to its authenticator's cipher. */
const TO_INNER_TOKEN = [field(0), SEQUENCE, field(2), OCTETS];
const TO_CIPHER = [AP_REQUEST, SEQUENCE, field(4), SEQUENCE, field(2), OCTETS];
const AP_REQUEST_ID = Buffer.of(1, 0);

/** The contents of the DER element at the start, and what follows it. */
function split(bytes: Buffer): [contents: Buffer, rest: Buffer] | undefined {
  const first = bytes[1] ?? 0x80;
  const start = first < 0x80 ? 2 : 2 + first - 0x80;
  // Neither an open length nor a tag of several bytes is in any token.
  if (first === 0x80 || start > Math.min(6, bytes.length) || ((bytes[0] as number) & 0x1f) === 0x1f) return undefined;
  const end = start + (first < 0x80 ? first : bytes.readUIntBE(2, start - 2));
  return end <= bytes.length ? [bytes.subarray(start, end), bytes.subarray(end)] : undefined;
}

function child(bytes: Buffer | undefined, tag: number): Buffer | undefined {
  for (let rest = bytes; rest; rest = split(rest)?.[1]) {
    if (rest[0] === tag) return split(rest)?.[0];
  }
  return undefined;
}

/** What a GSS token has after the id of its mechanism. */
function bodyOf(token: Buffer | undefined): Buffer | undefined {
  const contents = token?.[0] === GSS_TOKEN ? split(token)?.[0] : undefined;
  return contents && split(contents)?.[1];
}

/** Undefined unless it is the first token of Kerberos, by itself or inside SPNEGO's. */
export function authenticatorOf(token: Buffer): Buffer | undefined {
  const outer = bodyOf(token);
  const body = outer?.[0] === field(0) ? bodyOf(TO_INNER_TOKEN.reduce<Buffer | undefined>(child, outer)) : outer;
  if (!body?.subarray(0, 2).equals(AP_REQUEST_ID) || body[2] !== AP_REQUEST) return undefined;
  return TO_CIPHER.reduce<Buffer | undefined>(child, body.subarray(2));
}
