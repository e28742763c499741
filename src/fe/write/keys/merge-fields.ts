/** How the fields of loaded files become markers, sequences and partial updates. */
import { randomBytes } from 'node:crypto';
import { invalid } from '../../../common/errors.ts';
import { findColumn, holdsJson, type Table, type TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf, replacesRows, sequenceOf } from '../../catalog/table-key.ts';
import type { Scalar } from '../../sql/relation.ts';
import { not, operator } from '../../sql/typing/build.ts';
import { caseWhen } from '../../sql/typing/conditional.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { stringLiteral } from '../../sql/typing/literals.ts';
import { requireColumn } from '../assignment.ts';
import type { MergeOptions } from './load-options.ts';
import { DELETE_SIGN, OPERATION } from './markers.ts';
import type { Merging } from './staging.ts';

/** In a flexible update, it stands for a field that a row lacks. */
const ABSENT = `\0${randomBytes(16).toString('base64')}`;

/** The fields that follow those named. JSON that is read by the table's names can carry a marker unannounced. */
export function extraFields(table: Table, options: MergeOptions, named: readonly string[], byName: boolean): string[] {
  const { hiddenFields = [], sequenceField, partial, deletes } = options;
  const names = [...hiddenFields];
  const sequence = sequenceOf(table);
  if (byName && replacesRows(table)) {
    const isMarked = deletes || hiddenFields.some((name) => !findColumn(table.columns, name));
    if (!isMarked) names.push(table.key?.model === 'PRIMARY' ? OPERATION : DELETE_SIGN);
    if (sequence?.hidden && (sequenceField || partial === 'flexible')) names.push(sequenceField ?? sequence.name);
  }
  const taken = new Set(named.map((name) => name.toLowerCase()));
  return names.filter((name) => !taken.has(name.toLowerCase()) && taken.add(name.toLowerCase()));
}

/** Undefined unless the field's absence leaves its column as it is. */
export function absentText(table: Table, { partial, sequenceField }: MergeOptions, field: string): string | undefined {
  if (partial !== 'flexible') return undefined;
  const column = field === sequenceField ? sequenceOf(table) : findColumn(table.columns, field);
  return column && !keyColumnsOf(table).includes(column) ? ABSENT : undefined;
}

/** Takes the mark of absence out of the values, and gives where it was not. */
export function takeAbsence(table: Table, values: Map<TableColumn, Scalar>): Merging['present'] {
  const keys = keyColumnsOf(table);
  const present = new Map<TableColumn, Scalar>();
  for (const column of table.columns.filter((one) => values.has(one) && !keys.includes(one))) {
    const value = values.get(column) as Scalar;
    const isPresent = not(operator('NULL_SAFE_EQUAL', BOOLEAN, value, stringLiteral(ABSENT)));
    present.set(column, isPresent);
    values.set(column, caseWhen([[isPresent, value]]));
  }
  return present;
}

export function conditionColumn(table: Table, { condition }: MergeOptions): TableColumn | undefined {
  const column = condition === undefined ? undefined : requireColumn(table, condition);
  if (!column || !(keyColumnsOf(table).includes(column) || holdsJson(column))) return column;
  throw invalid(`merge_condition must name a column outside the key that is not JSON, and '${column.name}' is none`);
}
