import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { matchesLike } from '../../src/common/like.ts';
import { LoginThrottle } from '../../src/fe/state/access/throttle.ts';
import { redactSql } from '../../src/fe/state/session/redact.ts';

describe('the login throttle', () => {
  /** Guesses as fast as it is let for ten minutes, and counts the passwords that were checked. */
  function guessesAllowed(nameOf: (attempt: number) => string): number {
    const throttle = new LoginThrottle();
    let checked = 0;
    for (let nowMs = 0; nowMs < 600_000; nowMs += 200) {
      try {
        throttle.reserve('10.0.0.1', nameOf(nowMs), nowMs);
      } catch {
        continue;
      }
      throttle.failed('10.0.0.1', nameOf(nowMs), nowMs);
      checked++;
    }
    return checked;
  }

  test('allows about one guess in two seconds, on one user or on many', () => {
    expect(guessesAllowed(() => 'root')).toBeLessThan(320);
    expect(guessesAllowed((attempt) => `user ${attempt}`)).toBeLessThan(340);
  });

  test('slows nobody else, and forgets after a success or a long pause', () => {
    const throttle = new LoginThrottle();
    for (const user of ['ann', 'cy']) for (let count = 0; count < 9; count++) throttle.failed('10.0.0.1', user, 0);
    expect(throttle.reserve('10.0.0.1', 'ann', 0)).toBe(2000);
    expect(throttle.reserve('10.0.0.1', 'bob', 0)).toBe(0);
    expect(throttle.reserve('10.0.0.2', 'ann', 0)).toBe(0);
    throttle.succeeded('10.0.0.1', 'ann');
    expect(throttle.reserve('10.0.0.1', 'ann', 0)).toBe(0);
    expect([1, 2].map(() => throttle.reserve('10.0.0.1', 'cy', 3_600_000))).toEqual([0, 0]);
  });
});

describe('redactSql', () => {
  test.each([
    "CREATE USER a /*!50000 IDENTIFIED BY 'hush' */ oops",
    "/*!90000 it's */ CREATE USER a /*M!IDENTIFIED*/ BY 'hush'",
    "/*! SET PASSWORD = 'hush'",
    "CREATE USER a IDENTIFIED BY 'hush'",
    'alter user a /* it\'s */ identified by "a\\"hush"',
    "CREATE USER a IDENTIFIED BY 'it''s hush",
    'CREATE USER a IDENTIFIED BY hush',
    "SET PASSWORD FOR a = PASSWORD('hush')",
    `SELECT * FROM S3("s3.access_key" = "hush", 'S3.SECRET_KEY'='hush', s3_session_token = 'hush')`,
    `LOAD LABEL l (DATA INFILE ("x") INTO TABLE t) WITH S3 ("AWS_SECRET_KEY" = /* x */ "hush")`,
    `SELECT * FROM S3("uri" = "https://me:hush@host/b/k?X-Amz-Signature=hush")`,
    `SELECT * FROM S3("uri" = "https://host/b/k?X-Amz-Security-Token=hush")`,
    "SELECT * FROM S3('s3.secret_key' 'hush')",
    `SELECT * FROM S3("s3.secret_key": "hush")`,
    `SET @sql = "CREATE USER a IDENTIFIED BY 'hush'"`,
    "PREPARE s FROM 'SELECT * FROM S3(''s3.secret_key'' = ''hush'')'",
  ])('hides the secret in %s', (sql) => {
    expect(redactSql(sql)).not.toContain('hush');
  });

  test('leaves other SQL as it is', () => {
    const sql = "SELECT password, 'identified' FROM t -- it's fine\nWHERE a = 'x' AND `b` = \"y\"";
    for (const one of [sql, "SELECT SPLIT_PART(url, 'token=', 2) FROM t WHERE url LIKE '%token=%'"])
      expect(redactSql(one)).toBe(one);
  });
});

test('matchesLike agrees with a regular expression', () => {
  const over = (letters: string[]) => fc.array(fc.constantFrom(...letters), { maxLength: 6 });
  const asRegExp = { '%': '.*', _: '.', '\\%': '%' };
  const property = fc.property(over(['a', '🐢', '%']), over(['a', '🐢', '%', '_', '\\%']), (text, pattern) => {
    const expected = new RegExp(`^${pattern.map((token) => asRegExp[token] ?? token).join('')}$`, 'u');
    return matchesLike(text.join(''), pattern.join('')) === expected.test(text.join(''));
  });
  fc.assert(property, { seed: 4, numRuns: 2000 });
});

test("a cipher's constants are masked", () => {
  expect(redactSql("SELECT aes_decrypt (body, CONCAT('k', 0x41)), 'shown'")).toBe(
    "SELECT aes_decrypt (body, CONCAT('***', '***')), 'shown'",
  );
});
