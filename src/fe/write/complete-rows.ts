/** What a table adds to the rows that it is given: addresses in their usual form, ON UPDATE, generated columns, and checks. */
import { invalid } from '../../common/errors.ts';
import type { Table, TableColumn } from '../catalog/table.ts';
import { keyColumnsOf } from '../catalog/table-key.ts';
import { ColumnIds } from '../planner/relations.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindRowTests } from '../sql/binder/formula.ts';
import type { Restriction } from '../sql/guard.ts';
import type { BoundQuery, Relation, Scalar } from '../sql/relation.ts';
import { columnRef, outputColumns, passThrough, replaceScalar } from '../sql/tree.ts';
import { addressType, asAddress } from '../sql/typing/addresses.ts';
import { and, isNull, kernelCall, not, operator } from '../sql/typing/build.ts';
import { castTo } from '../sql/typing/cast.ts';
import { boundType } from '../sql/typing/column-type.ts';
import { caseWhen, coalesce } from '../sql/typing/conditional.ts';
import { isJson, jsonText, jsonValue } from '../sql/typing/json-value.ts';
import { BOOLEAN, STRING } from '../sql/typing/kinds.ts';
import { FALSE, integerLiteral, isNullLiteral, literal, stringLiteral, TRUE } from '../sql/typing/literals.ts';
import { assignable, defaultOf, findDefault } from './assignment.ts';
import { generationOf } from './generated-columns.ts';
import { MARKER } from './keys/hidden-columns.ts';
import { blankedWhen, readMarker } from './keys/markers.ts';
import type { Merging } from './keys/staging.ts';
import { firstOf } from './lost-values.ts';
import { storedValue } from './stored-value.ts';

interface Rows extends Pick<BoundQuery, 'root' | 'nextColumnId'> {
  values: ReadonlyMap<TableColumn, Scalar>;
  defaults?: ReadonlyMap<TableColumn, Scalar>;
  defect?: Scalar;
  merging?: Merging;
  isMerged?: boolean;
  regenerates?: boolean;
  /** A row that its writer would not see is bad. */
  restriction?: Restriction;
}

const MAX_SHOWN_CHARACTERS = 80;
const OUTSIDE_POLICY = 'a row policy would hide this row from you, so you cannot write it';

export function completesRows({ columns }: Table): boolean {
  return columns.some((column) => column.generated || column.stampsUpdates || addressType(column.declaredType));
}

class Completion {
  readonly #table: Table;
  readonly #rows: Rows;
  readonly #context: ExpressionContext;
  readonly #ids: ColumnIds;
  readonly #values: Map<TableColumn, Scalar>;
  readonly #present: Map<TableColumn, Scalar> | undefined;
  readonly #defects: [test: Scalar, message: Scalar][] = [];
  readonly #deletes: Scalar | undefined;
  #root: Relation;

  constructor(table: Table, rows: Rows, context: ExpressionContext) {
    this.#table = table;
    this.#rows = rows;
    this.#context = context;
    this.#ids = new ColumnIds(rows.nextColumnId);
    this.#values = new Map(rows.values);
    this.#present = rows.merging?.present && new Map(rows.merging.present);
    this.#root = rows.root;
    const marker = rows.values.get(MARKER);
    this.#deletes = marker && readMarker(marker).deletes;
  }

  build(): Rows {
    const { columns } = this.#table;
    const { merging, defect } = this.#rows;
    for (const column of columns) {
      if (column.stampsUpdates && merging?.isPartial) this.#stamp(column);
      if (!column.generated) this.#normalize(column);
    }
    for (const column of columns) if (column.generated) this.#generate(column);
    const deletes = this.#deletes;
    const defects = this.#defects.map(([test, message]): [Scalar, Scalar] => [
      deletes ? and(not(deletes), test) : test,
      message,
    ]);
    for (const test of this.#rowTests()) defects.push([not(coalesce(test, FALSE)), stringLiteral(OUTSIDE_POLICY)]);
    return {
      root: this.#root,
      nextColumnId: this.#ids.next,
      values: this.#values,
      // Even if it is always NULL, it tells that rows cannot be checked by their own values alone.
      defect: firstOf([defect, defects.length > 0 ? caseWhen(defects) : literal(STRING, null)]),
      merging: merging && { ...merging, present: this.#present },
    };
  }

  #rowTests(): Scalar[] {
    const { restriction } = this.#rows;
    const stored = (id: number): Scalar | undefined => {
      const column = this.#table.columns.find(({ fieldId }) => fieldId === id);
      return column && this.#stored(column);
    };
    return restriction ? bindRowTests(restriction, stored, this.#context) : [];
  }

  #stamp(column: TableColumn): void {
    const now = this.#rows.defaults?.get(column) ?? defaultOf(column, this.#context);
    const [given, isPresent] = [this.#values.get(column), this.#present?.get(column)];
    if (given && isPresent) this.#values.set(column, caseWhen([[isPresent, given]], castTo(now, given.type)));
    else this.#values.set(column, given ?? now);
    this.#present?.set(column, TRUE);
  }

  #normalize(column: TableColumn): void {
    const type = addressType(column.declaredType);
    const given =
      type && (this.#values.get(column) ?? (this.#rows.merging?.isPartial ? undefined : this.#input(column)));
    if (!given || isNullLiteral(given)) return;
    const text = this.#once(column, castTo(jsonValue(given), STRING));
    const address = asAddress(text, type);
    const shown = operator('SUBSTRING', STRING, text, integerLiteral(1), integerLiteral(MAX_SHOWN_CHARACTERS));
    const [before, after] = [`column '${column.name}': '`, `' is no ${column.declaredType} address`];
    const message = kernelCall('concat', STRING, stringLiteral(before), shown, stringLiteral(after));
    this.#defects.push([and(isNull(address), kernelCall('filled', BOOLEAN, text)), message]);
    this.#values.set(column, address);
  }

  #generate(column: TableColumn): void {
    const { merging, isMerged, regenerates } = this.#rows;
    const isKey = keyColumnsOf(this.#table).includes(column);
    if (isMerged && (isKey || !regenerates)) return;
    const given = regenerates ? undefined : this.#values.get(column);
    const { value, inputs } = generationOf(this.#table, column, this.#context.timeZone);
    // The rest of a partial update's row is known only when it is merged.
    if (merging?.isPartial && !(isKey && inputs.every((input) => this.#values.has(input)))) {
      if (given) throw invalid(`A partial update cannot name the generated column '${column.name}'`);
      return;
    }
    const stored = new Map(inputs.map((input) => [input.fieldId, this.#stored(input)]));
    const computed = replaceScalar(value, (part) => (part.kind === 'column' ? stored.get(part.id) : undefined));
    this.#values.set(column, this.#once(column, computed));
    this.#normalize(column);
    const result = this.#values.get(column) as Scalar;
    if (given && !isNullLiteral(given)) {
      const same = operator('NULL_SAFE_EQUAL', BOOLEAN, this.#asStored(given, column), this.#asStored(result, column));
      const isGiven = given.type.kind === 'STRING' ? kernelCall('filled', BOOLEAN, given) : not(isNull(given));
      const message = `column '${column.name}' is generated, and the row gives it another value`;
      this.#defects.push([and(isGiven, not(same)), stringLiteral(message)]);
    }
    if (isMerged && this.#deletes) {
      this.#values.set(column, blankedWhen(this.#deletes, this.#table)(assignable(result, column.type), column));
    }
  }

  #input(column: TableColumn): Scalar | undefined {
    return this.#values.get(column) ?? this.#rows.defaults?.get(column) ?? findDefault(column, this.#context);
  }

  /** What the column will hold. One that lacks a value fails the write later. */
  #stored(column: TableColumn): Scalar {
    const value = this.#once(column, this.#input(column) ?? literal(column.type, null));
    if (this.#values.has(column)) this.#values.set(column, value);
    return this.#asStored(value, column);
  }

  #asStored(value: Scalar, column: TableColumn): Scalar {
    const type = boundType(column);
    const given = assignable(isJson(type) ? jsonText(value) : value, column.type);
    return { ...storedValue(given, column.type, this.#context), type };
  }

  /** As a column, so that it has one value however often it is read. */
  #once({ name }: TableColumn, value: Scalar): Scalar {
    if (value.kind === 'column' || value.kind === 'literal') return value;
    const item = this.#ids.compute(name, value);
    this.#root = { kind: 'project', input: this.#root, items: [...outputColumns(this.#root).map(passThrough), item] };
    return columnRef(item.column);
  }
}

export function completedRows(table: Table, rows: Rows, context: ExpressionContext): Rows {
  return new Completion(table, rows, context).build();
}
