import { splitScript } from '../../fe/sql/split-script.ts';
import { redactSql } from '../../fe/state/session/redact.ts';

const LEFT_OUT = '/* A statement that held a secret was not kept */';

const masksIn = (text: string): number => text.split('***').length;

const holdsSecret = (sql: string): boolean => masksIn(redactSql(sql, sql.length)) > masksIn(sql);

/** The editor's text as it may be stored, since browsers write that to disk. Masked, a statement could be run by mistake. */
export function storableDraft(sql: string): string {
  let copied = 0;
  let draft = '';
  for (const { from, to } of splitScript(sql)) {
    if (!holdsSecret(sql.slice(from, to))) continue;
    draft += sql.slice(copied, from) + LEFT_OUT;
    copied = to;
  }
  return draft + sql.slice(copied);
}
