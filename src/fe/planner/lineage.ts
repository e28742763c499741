/** Finds the stored columns by which a query's result can be cut into parts that are computed apart. */
import type { Relation, Scalar, SharedTable } from '../sql/relation.ts';
import { argsOf, inputsOf, mapInputs, outputColumns, scalarsOf } from '../sql/tree.ts';
import { hasDate } from '../sql/typing/kinds.ts';
import { textValue } from '../sql/typing/literals.ts';
import type { RelationOf } from './relations.ts';
import { conjunctsOf } from './rewrites/predicates.ts';

export type Scan = RelationOf<'scan'>;

/** A row of the scan bears only on result rows whose column is the scan's, rounded down to each of `units` in turn. */
export interface Lineage {
  scan: Scan;
  /** In the scan's source. */
  position: number;
  units: string[];
}

export interface Inventory {
  scans: Scan[];
  /** The ids of the columns that any expression reads. */
  columnsRead: Set<number>;
  readers: Map<SharedTable, number>;
  isVolatile: boolean;
}

/** Looks inside subqueries and shared tables too. */
export function inventoryOf(root: Relation): Inventory {
  const found: Inventory = { scans: [], columnsRead: new Set(), readers: new Map(), isVolatile: false };
  const visitScalar = (scalar: Scalar): void => {
    if (scalar.kind === 'column') found.columnsRead.add(scalar.id);
    if (scalar.kind === 'subquery') visit(scalar.query);
    if (scalar.kind === 'function' && scalar.volatile) found.isVolatile = true;
    argsOf(scalar).forEach(visitScalar);
  };
  const visit = (relation: Relation): void => {
    if (relation.kind === 'scan') found.scans.push(relation);
    if (relation.kind === 'shared') {
      const { table } = relation;
      const readers = found.readers.get(table) ?? 0;
      found.readers.set(table, readers + 1);
      if (readers === 0) for (const part of [table.query, table.recursion?.step]) if (part) visit(part);
    }
    scalarsOf(relation).forEach(visitScalar);
    inputsOf(relation).forEach(visit);
  };
  visit(root);
  return found;
}

const placeOf = (relation: Relation, id: number): number => outputColumns(relation).findIndex((one) => one.id === id);
const isColumn = (scalar: Scalar | undefined, id: number): boolean => scalar?.kind === 'column' && scalar.id === id;

/** The units that a call rounds its first argument to, or undefined if it does anything else. */
function roundingOf(scalar: Scalar): string[] | undefined {
  const [operand, unit] = argsOf(scalar);
  if (scalar.kind !== 'operator' || !operand || !hasDate(operand.type) || !hasDate(scalar.type)) return undefined;
  if (scalar.op === 'DATE_TRUNC') return [textValue(unit as Scalar) as string];
  if (scalar.op !== 'CAST') return undefined;
  if (operand.type.kind === 'DATE' || scalar.type.kind === 'DATE') return ['day'];
  return scalar.type.scale >= operand.type.scale ? [] : undefined;
}

/** Undefined if some rows of the result take the column at `place` from anywhere but the stored columns that `suits` takes. */
export function lineageOf(
  root: Relation,
  place: number,
  { readers }: Inventory,
  suits: (lineage: Lineage) => boolean,
): Lineage[] | undefined {
  type Found = Lineage[] | undefined;
  const ofScalar = (scalar: Scalar | undefined, input: Relation, units: string[]): Found => {
    if (scalar?.kind === 'column') return ofColumn(input, scalar.id, units);
    const rounding = scalar && roundingOf(scalar);
    return rounding && ofScalar(argsOf(scalar)[0], input, [...rounding, ...units]);
  };
  const ofPlace = (relation: Relation, at: number, units: string[]): Found =>
    ofColumn(relation, outputColumns(relation)[at]?.id ?? -1, units);

  const ofJoin = ({ type, left, right, condition }: RelationOf<'join'>, id: number, units: string[]): Found => {
    const isLeft = placeOf(left, id) >= 0;
    // The side that an outer join fills with NULLs does not say where those rows belong.
    if (type === 'full' || (isLeft ? type === 'right' : type !== 'inner' && type !== 'right')) return undefined;
    const [own, other] = isLeft ? [left, right] : [right, left];
    const partners = conjunctsOf(condition).flatMap((test) => {
      const sides = test.kind === 'operator' && test.op === 'EQUAL' ? test.args : [];
      const at = sides.findIndex((side) => isColumn(side, id));
      return at < 0 ? [] : [ofScalar(sides[1 - at], other, units)];
    });
    const found = ofColumn(own, id, units);
    return found && [...found, ...(partners.find(Boolean) ?? [])];
  };

  const ofColumn = (relation: Relation, id: number, units: string[]): Found => {
    const at = placeOf(relation, id);
    if (at < 0) return undefined;
    switch (relation.kind) {
      case 'scan': {
        const lineage = { scan: relation, position: relation.positions[at] as number, units };
        return suits(lineage) ? [lineage] : undefined;
      }
      case 'filter':
      case 'barrier':
      case 'sort':
      case 'unnest':
        return ofColumn(relation.input, id, units);
      case 'project':
        return ofScalar(relation.items[at]?.value, relation.input, units);
      case 'aggregate':
        return relation.groupingSets?.some((set) => !set.includes(at))
          ? undefined
          : ofScalar(relation.keys[at]?.value, relation.input, units);
      case 'window':
        return relation.calls.every(({ partitionBy }) => partitionBy.some((key) => isColumn(key, id)))
          ? ofColumn(relation.input, id, units)
          : undefined;
      case 'join':
        return ofJoin(relation, id, units);
      case 'set': {
        const each = relation.inputs.map((input) => ofPlace(input, at, units));
        return each.every((found) => found !== undefined) ? each.flat() : undefined;
      }
      case 'shared':
        return readers.get(relation.table) === 1 && !relation.table.recursion
          ? ofPlace(relation.table.query, relation.positions[at] as number, units)
          : undefined;
      default:
        return undefined;
    }
  };
  return ofPlace(root, place, []);
}

/** The query with other scans in the place of some that `lineageOf` found. */
export function withScans(root: Relation, scans: ReadonlyMap<Scan, Scan>, inventory: Inventory): Relation {
  if (root.kind === 'scan') return scans.get(root) ?? root;
  if (root.kind === 'shared' && inventory.readers.get(root.table) === 1) {
    return { ...root, table: { ...root.table, query: withScans(root.table.query, scans, inventory) } };
  }
  return mapInputs(root, (input) => withScans(input, scans, inventory));
}
