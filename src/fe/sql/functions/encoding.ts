import type { Scalar } from '../relation.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { BIGINT, BINARY, INT, isNumeric, STRING } from '../typing/kinds.ts';
import { integerLiteral } from '../typing/literals.ts';
import { constantNumber, kernel, type ScalarDefinition, scalar } from './definition.ts';

/** The digits of 64 bits, read as unsigned. */
const inBase = (bits: Scalar, base: number): Scalar => kernelCall('in_base', STRING, bits, integerLiteral(base));

function hexadecimal(value: Scalar): Scalar {
  return isNumeric(value.type) ? inBase(castTo(value, BIGINT), 16) : kernelCall('hex', STRING, castTo(value, BINARY));
}

function convertBase(text: Scalar, ...bases: Scalar[]): Scalar {
  return kernelCall(
    'conv',
    STRING,
    text,
    ...bases.map((base) => integerLiteral(constantNumber(base, 'A base', 2, 36))),
  );
}

export const bytesOfBase64 = (text: Scalar): Scalar => kernelCall('bytes_of_base64', BINARY, text);

/** FROM_BASE64 gives text. Where bytes are wanted of it, they need not be UTF-8. */
export function undecoded(bytes: Scalar): Scalar {
  const [text] = bytes.kind === 'operator' && bytes.op === 'CAST' ? bytes.args : [];
  return text?.kind === 'function' && text.name === 'from_base64' ? bytesOfBase64(text.args[0] as Scalar) : bytes;
}

function ofJoined(name: string): (...parts: Scalar[]) => Scalar {
  return (...parts) =>
    kernelCall(name, STRING, parts.length > 1 ? kernelCall('concat', BINARY, ...parts) : (parts[0] as Scalar));
}

export const ENCODING_FUNCTIONS: ScalarDefinition[] = [
  kernel('ASCII(bytes)', 'The first byte, or 0.', INT),
  kernel('ORD(string)', 'The bytes of the first character as one number.', BIGINT),
  kernel('CHAR(integer, ...)', 'The string of those bytes, skipping NULLs; NULL unless they are UTF-8.', STRING),
  scalar('HEX(any)', "A number, or a string's bytes, in hexadecimal.", hexadecimal),
  kernel('UNHEX(string)', 'The bytes that hexadecimal digits spell, or NULL.', BINARY),
  scalar('BIN(integer)', 'In binary digits.', (bits) => inBase(bits, 2)),
  scalar('OCT(integer)', 'In octal digits.', (bits) => inBase(bits, 8)),
  scalar(
    'CONV(string, integer, integer)',
    'Digits converted between constant bases from 2 to 36, as 64 unsigned bits.',
    convertBase,
  ),
  kernel('TO_BASE64(bytes)', 'In Base64, without line breaks.', STRING),
  kernel('FROM_BASE64(string)', 'The text that Base64 spells; NULL unless it is valid and UTF-8.', STRING),
  kernel('URL_ENCODE(string)', 'Percent-encoded, with `+` for a space.', STRING),
  kernel('URL_DECODE(string)', 'The reverse of URL_ENCODE.', STRING),
  kernel('CRC32(bytes)', 'The CRC-32 checksum, as zlib computes it.', BIGINT),
  kernel('MD5(bytes)', 'The MD5 digest in hexadecimal.', STRING),
  scalar('MD5SUM(bytes, ...)', 'MD5 of the arguments joined.', ofJoined('md5')),
  kernel('SM3(bytes)', 'The SM3 digest in hexadecimal.', STRING),
  scalar('SM3SUM(bytes, ...)', 'SM3 of the arguments joined.', ofJoined('sm3')),
  kernel('MURMUR_HASH3_32(bytes, ...)', "Doris's 32-bit MurmurHash3.", INT),
  kernel('MURMUR_HASH3_64(bytes, ...)', "Doris's 64-bit MurmurHash3.", BIGINT),
  kernel('SHA1|SHA(bytes)', 'The SHA-1 digest in hexadecimal.', STRING),
  scalar(
    'SHA2(bytes, integer)',
    'The SHA-256 digest in hexadecimal. The second argument must be 256.',
    (value, bits) => {
      constantNumber(bits, 'The length of a SHA2 digest', 256, 256);
      return kernelCall('sha256', STRING, value);
    },
  ),
  kernel('INET_ATON|IPV4_STRING_TO_NUM_OR_NULL(string)', 'An IPv4 address as a number, or NULL.', BIGINT),
  kernel('INET_NTOA|IPV4_NUM_TO_STRING(integer)', 'A number as an IPv4 address, or NULL.', STRING),
  kernel(
    'INET6_ATON|IPV6_STRING_TO_NUM_OR_NULL(string)',
    'An address as 16 bytes, or NULL. As in Doris, an IPv4 address is mapped to IPv6.',
    BINARY,
    'address_key',
  ),
  kernel('INET6_NTOA|IPV6_NUM_TO_STRING(bytes)', '16 or 4 bytes as an address, or NULL.', STRING),
  scalar('UUID()', 'A random UUID.', () => ({
    kind: 'function',
    type: STRING,
    name: 'uuid',
    args: [],
    volatile: true,
  })),
];
