/** Masks and ciphers. */
import { BulkheadError } from '../../../common/errors.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { BINARY, STRING } from '../typing/kinds.ts';
import { integerLiteral, stringLiteral } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { constantText, type ScalarDefinition, scalar } from './definition.ts';
import { undecoded } from './encoding.ts';
import { concatenate } from './string.ts';

const NOTHING: Scalar = stringLiteral('');
const ALL: Scalar = integerLiteral(2 ** 31 - 1);
const MODES = {
  AES: /^(AES_(?:128|192|256))_(ECB|CBC|CFB1|CFB8|CFB|CTR|OFB)$/,
  SM4: /^(SM4)_128_(ECB|CBC|CFB|CTR|OFB)$/,
};

/** As OpenSSL spells it. */
function cipherName(family: keyof typeof MODES, mode: Scalar): Scalar {
  const written = constantText(mode, 'The mode').toUpperCase() || `${family}_128_ECB`;
  const [, cipher, chaining] = MODES[family].exec(written.replace(/CFB128$/, 'CFB')) ?? [];
  if (cipher) return stringLiteral(`${cipher.replace('_', '-')}-${chaining}`);
  throw new BulkheadError('NOT_SUPPORTED', `The mode ${written.slice(0, 40)} is not supported for ${family}`);
}

function ciphers(family: keyof typeof MODES, summary: string): ScalarDefinition[] {
  const run =
    (name: string) =>
    (bytes: Scalar, key: Scalar, vector = NOTHING, mode = NOTHING): Scalar =>
      kernelCall(name, BINARY, ...[bytes, key, vector].map(undecoded), cipherName(family, mode));
  return [
    scalar(`${family}_ENCRYPT(bytes, bytes[, bytes, string])`, summary, run('encrypt')),
    scalar(
      `${family}_DECRYPT(bytes, bytes[, bytes, string])`,
      'The reverse; NULL unless it gives UTF-8. Here `FROM_BASE64(...)` may stand for any bytes.',
      (bytes, key, ...rest) => kernelCall('if_utf8', STRING, run('decrypt')(bytes, key, ...rest)),
    ),
  ];
}

export const SECRECY_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'MASK(string[, string, string, string])',
    'With `X` for each ASCII capital, `x` for each small letter and `n` for each digit, or the three characters given.',
    (text, upper = NOTHING, lower = NOTHING, digit = NOTHING) => kernelCall('mask', STRING, text, upper, lower, digit),
  ),
  ...['first', 'last'].map((end) =>
    scalar(`MASK_${end.toUpperCase()}_N(string[, integer])`, `MASK of the ${end} n characters.`, (text, count = ALL) =>
      kernelCall(`mask_${end}_n`, STRING, text, count),
    ),
  ),
  scalar('DIGITAL_MASKING(string)', 'The first three characters, `****`, and the last four.', (given) =>
    once('digital_masking', [given], ([text]) =>
      concatenate(
        operator('SUBSTRING', STRING, text, integerLiteral(1), integerLiteral(3)),
        stringLiteral('****'),
        kernelCall('right', STRING, text, integerLiteral(4)),
      ),
    ),
  ),
  ...ciphers(
    'AES',
    'Encrypted with a key, an initial vector and a constant mode. That is `AES_128_ECB` unless it names 192 or 256 bits, or CBC, CFB, CFB1, CFB8, CTR or OFB.',
  ),
  ...ciphers('SM4', 'The same with SM4, in modes such as `SM4_128_CBC`.'),
];
