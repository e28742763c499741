/** What policies and column grants leave of a table for one reader. It is plain data, so kept plans can compare it. */

/** An expression over one row of a table. Nothing that its reader can set has a say in it. */
export interface Formula {
  sql: string;
  timeZone: string;
  /** `name` is what `sql` calls the column, whatever it is called now. */
  inputs: { name: string; fieldId: number; family: string }[];
}

export type MaskName =
  `MASK_${'REDACT' | 'SHOW_LAST_4' | 'SHOW_FIRST_4' | 'HASH' | 'DATE_SHOW_YEAR' | 'DEFAULT' | 'NULL' | 'NONE'}`;

export type Mask = Exclude<MaskName, 'MASK_NONE'> | Formula;

/** The policies that bind one account on one table. */
export interface Restriction {
  /** As CURRENT_USER() gives it. */
  account: string;
  restrictive: Formula[];
  permissive: Formula[];
  /** By field id, those of the highest level. Empty for a column that MASK_NONE leaves open. */
  masks: ReadonlyMap<number, Mask[]>;
}

export const hidesRows = ({ restrictive, permissive }: Restriction): boolean =>
  restrictive.length + permissive.length > 0;

export interface Guard {
  /** For messages. */
  table: string;
  /** The reader's, and those of the definers of the views on the way. All of them apply. */
  restrictions: Restriction[];
  /** The field ids of the columns that may be named. */
  granted: ReadonlySet<number>;
  /** The account that lacks the others. Absent for a view's definer. */
  grantee?: string;
  /** Naming a partition would tell of hidden rows or values. */
  hidesPartitions: boolean;
  /** For UPDATE and MERGE, which write back what they do not change: a secret that, before a name, gives the stored value. */
  storedPrefix?: string;
  /** For EXPLAIN: a call that cannot be run stands in for each formula. */
  isOpaque?: boolean;
}
