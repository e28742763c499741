/** Most small INSERTs differ only in their constants, so the parser need see only the first with each head. */
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';

interface Insert {
  statement: { kind: string; rows?: unknown[] };
  text: string;
}

/** The parser itself leaves the rows of a longer one as text. */
const MAX_LENGTH = 4 * 1024;

const BLANK = String.raw`[ \t\r\n]*`;
const STRING = String.raw`'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'`;
const CELL = String.raw`(?:-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|${STRING}|NULL|TRUE|FALSE|DEFAULT|NOW\(\d?\))`;
const ROW = String.raw`\(${BLANK}${CELL}${BLANK}(?:,${BLANK}${CELL}${BLANK})*\)`;
/** It holds no string, comment or parameter. */
const HEAD = /^[ \t\r\n]*INSERT\b[^'"?;/#-]*?\bVALUES?[ \t\r\n]*(?=\()/i;
const ROWS = new RegExp(`(${ROW}(?:${BLANK},${BLANK}${ROW})*)${BLANK}(?:;${BLANK})?$`, 'isy');

const heads = new LRUCache<string, Insert | false>({
  max: 1024,
  maxSize: 256 * 1024,
  sizeCalculation: (_, head) => head.length,
});

function parseHead(head: string, parse: (text: string) => Insert[]): Insert | false {
  try {
    const [parsed] = parse(`${head}(0)`);
    // After SET, the head could end with the name of a function.
    return isDeepStrictEqual(parsed?.statement.rows, [[{ kind: 'number', text: '0' }]]) && (parsed as Insert);
  } catch {
    // The whole text gives the better message.
    return false;
  }
}

/** Undefined unless the text is one short INSERT of constants. Its rows are left as text, and no `sql_mode` changes them. */
export function readSmallInsert(text: string, parse: (text: string) => Insert[]): Insert | undefined {
  const head = text.length <= MAX_LENGTH && HEAD.exec(text)?.[0];
  if (!head) return undefined;
  ROWS.lastIndex = head.length;
  const rows = ROWS.exec(text)?.[1];
  if (!rows) return undefined;
  let known = heads.get(head);
  if (known === undefined) {
    known = parseHead(head, parse);
    heads.set(head, known);
  }
  if (!known) return undefined;
  const written = text.slice(0, head.length + rows.length).trimStart();
  return { ...known, statement: { ...known.statement, rows: [rows] }, text: written };
}
