import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { invalid } from '../../common/errors.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const FORMAT = '1:';

/** Encrypts the passwords that the catalog must hold, with a key that neither it nor its backups have. */
export class Secrets {
  readonly #derive: () => Promise<unknown>;
  #key: Promise<unknown> | undefined;

  constructor(secretKey: string) {
    // Slow, so that a short key is hard to guess from a backup, and so put off until it is needed.
    this.#derive = () => promisify(scrypt)(secretKey, 'bulkhead secrets', 32);
  }

  async seal(text: string): Promise<string> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, await this.#derived(), nonce);
    const sealed = [nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()];
    return FORMAT + Buffer.concat(sealed).toString('base64');
  }

  /** `name` is for the message. */
  async open(sealed: string, name: string): Promise<string> {
    const bytes = Buffer.from(sealed.slice(FORMAT.length), 'base64');
    const decipher = createDecipheriv(CIPHER, await this.#derived(), bytes.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      throw invalid(
        `'${name}' was stored under another BULKHEAD_SECRET_KEY; restore that key, or give the value again`,
      );
    }
  }

  #derived(): Promise<Buffer> {
    this.#key ??= this.#derive();
    return this.#key as Promise<Buffer>;
  }
}
