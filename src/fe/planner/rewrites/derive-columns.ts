/** Moves paths into JSON and fields of a STRUCT to the scans, as columns that a BE computes once and caches. */
import { fieldNames, memberTypes, sameType, structType, type Type } from '../../../common/types.ts';
import type { Column, Relation, Scalar } from '../../sql/relation.ts';
import { isTable, type SourceColumn, type TableSource } from '../../sql/table-source.ts';
import {
  argsOf,
  columnRef,
  inputsOf,
  mapArgs,
  mapInputs,
  mapScalars,
  outputColumns,
  passThrough,
  sameScalar,
  scalarsOf,
} from '../../sql/tree.ts';
import { exactValue, integerLiteral, textValue } from '../../sql/typing/literals.ts';
import { withZoneTables } from '../../sql/typing/zone-periods.ts';
import { describeScalar } from '../explain-scalar.ts';
import { type ColumnIds, nodesOf, projectColumns, type RelationOf } from '../relations.ts';
import { everyPart } from '../scalars.ts';
import type { Effort } from './effort.ts';
import { mergeProjections } from './merge-projections.ts';
import { pruneColumns } from './prune-columns.ts';

const FIELD = 'struct_field';

/** A derived column is computed for every row, deleted or hidden as it may be, so none of these may fail. */
const PATHS = new Set([FIELD, 'json_extract', 'json_extract_string', 'json_exists']);
const CONVERSIONS = new Set(
  'json_value json_unquote json_type json_length truth_as_digit number_key zoned cast try_cast'.split(' '),
);

/** The expression is part of each chunk's key. */
const MAX_CONSTANT_BYTES = 256;
const MAX_STEPS = 20;
/** For one stored column of one scan. Further paths are read from it as ever. */
const MAX_DERIVED = 64;

type Call = Extract<Scalar, { kind: 'function' }>;

const isPath = (scalar: Scalar): boolean => scalar.kind === 'function' && PATHS.has(scalar.name);

/** If it is a column, a path into that and perhaps more paths and conversions: the column's id, and the calls from the inside out. */
function chainOf(scalar: Scalar): { id: number; calls: Call[] } | undefined {
  const calls: Call[] = [];
  let bytes = 0;
  let part = scalar;
  for (; part.kind === 'function'; part = part.args[0] as Scalar) {
    if (part.body || !(isPath(part) || CONVERSIONS.has(part.name)) || calls.unshift(part) > MAX_STEPS) return undefined;
    for (const constant of withZoneTables(part).slice(1)) {
      if (constant.kind !== 'literal' || constant.open) return undefined;
      const { value } = constant;
      if (typeof value === 'string' || Buffer.isBuffer(value)) bytes += Buffer.byteLength(value);
    }
  }
  // The empty path alone would copy the whole document.
  const isCopy = calls.every(({ args }) => args[1] && textValue(args[1]) === '[]');
  const fits = calls[0] && isPath(calls[0]) && !isCopy && bytes <= MAX_CONSTANT_BYTES;
  return fits && part.kind === 'column' ? { id: part.id, calls } : undefined;
}

const placeOf = (field: Call): number => Number(exactValue(field.args[1] as Scalar));

/** A STRUCT with nothing but the field that the calls lead to. Files are matched by name, so only that is fetched. */
function narrowed(type: Type, [call, ...later]: Call[]): Type {
  if (call?.name !== FIELD) return type;
  const place = placeOf(call);
  return structType([fieldNames(type)[place] as string], [narrowed(memberTypes(type)[place] as Type, later)]);
}

/** The same calls, over column 0. */
function derivationOf(stored: SourceColumn, calls: Call[]): Scalar {
  let isNarrow = stored.missing === undefined;
  let value: Scalar = { kind: 'column', id: 0, type: isNarrow ? narrowed(stored.type, calls) : stored.type };
  for (const call of calls) {
    isNarrow &&= call.name === FIELD;
    value = isNarrow
      ? { ...call, type: memberTypes(value.type)[0] as Type, args: [value, integerLiteral(0)] }
      : { ...call, args: [value, ...call.args.slice(1)] };
  }
  return value;
}

/** A stored column that reaches a relation's output unchanged, but for an outer join's NULLs, which a path leaves NULL. */
interface Reach {
  /** Whether a column has been derived from it. */
  isUsed(): boolean;
  /** Makes the relation give one more column. */
  derive(calls: Call[]): Column | undefined;
}

/** `relation` is a copy, which its reaches add to. */
interface Visited {
  relation: Relation;
  reaches: Map<number, Reach>;
}

class Deriver {
  readonly #ids: ColumnIds;
  /** Copies of a scan must go on sharing their source. */
  readonly #sources = new Map<TableSource, TableSource & { columns: SourceColumn[] }>();
  hasDerived = false;

  constructor(ids: ColumnIds) {
    this.#ids = ids;
  }

  /** For a reader that takes columns by position. */
  whole(relation: Relation, isLast = false): Relation {
    return projectColumns(this.#visit(relation, isLast).relation, outputColumns(relation));
  }

  /** `isLast` if nothing but projections and limits follow. */
  #visit(node: Relation, isLast: boolean): Visited {
    if (node.kind === 'scan') return this.#scan(node);
    const reaches = new Map<number, Reach>();
    if (node.kind === 'set') return { relation: mapInputs(node, (input) => this.whole(input)), reaches };
    const staysLast = isLast && (node.kind === 'project' || node.kind === 'limit');
    const rebuilt = mapInputs(node, (input) => {
      const visited = this.#visit(input, staysLast);
      for (const [id, reach] of visited.reaches) reaches.set(id, reach);
      return visited.relation;
    });
    const relation =
      reaches.size === 0 ? rebuilt : mapScalars(rebuilt, (one) => this.#replace(one, reaches, staysLast));
    return { relation, reaches: reachesThrough(relation, reaches) };
  }

  #replace(scalar: Scalar, reaches: Map<number, Reach>, isLast: boolean): Scalar {
    const chain = chainOf(scalar);
    const reach = chain && reaches.get(chain.id);
    // A lookup that only returns a path should not pay for its whole row group.
    const pays = reach && (!isLast || reach.isUsed() || chain.calls[0]?.name === FIELD);
    const column = pays ? reach.derive(chain.calls) : undefined;
    if (column) return columnRef(column);
    return argsOf(scalar).length === 0 ? scalar : mapArgs(scalar, (arg) => this.#replace(arg, reaches, isLast));
  }

  #scan(node: RelationOf<'scan'>): Visited {
    const reaches = new Map<number, Reach>();
    if (!isTable(node.source)) return { relation: node, reaches };
    const source = this.#sources.get(node.source) ?? { ...node.source, columns: [...node.source.columns] };
    this.#sources.set(node.source, source);
    const scan = { ...node, source, columns: [...node.columns], positions: [...node.positions] };
    for (const [at, { id }] of node.columns.entries()) {
      const stored = source.columns[node.positions[at] as number] as SourceColumn;
      const made: { derivation: Scalar; column: Column }[] = [];
      const derive = (calls: Call[]): Column | undefined => {
        const derivation = derivationOf(stored, calls);
        const known = made.find((one) => isSame(one.derivation, derivation));
        if (known || made.length === MAX_DERIVED) return known?.column;
        const name = describeScalar(calls.at(-1) as Scalar, () => stored.name);
        const column = this.#ids.column(name, derivation.type);
        made.push({ derivation, column });
        scan.columns.push(column);
        scan.positions.push(source.columns.push({ ...stored, type: derivation.type, nullable: true, derivation }) - 1);
        this.hasDerived = true;
        return column;
      };
      reaches.set(id, { isUsed: () => made.length > 0, derive });
    }
    return { relation: scan, reaches };
  }
}

/** Two fields of one type differ only in the type of their narrowed STRUCT. */
function isSame(left: Scalar, right: Scalar): boolean {
  const innermost = (scalar: Scalar): Scalar =>
    scalar.kind === 'column' ? scalar : innermost(argsOf(scalar)[0] as Scalar);
  return sameScalar(left, right) && sameType(innermost(left).type, innermost(right).type);
}

/** Those of the inputs' that `relation` passes on. */
function reachesThrough(relation: Relation, below: Map<number, Reach>): Map<number, Reach> {
  const passing = (reach: Reach, pass: (column: Column) => void): Reach => ({
    isUsed: reach.isUsed,
    derive(calls) {
      const column = reach.derive(calls);
      if (column && !outputColumns(relation).includes(column)) pass(column);
      return column;
    },
  });
  const reaches = new Map<number, Reach>();
  if (below.size === 0) return reaches;
  switch (relation.kind) {
    case 'filter':
    case 'barrier':
    case 'sort':
    case 'limit':
    case 'join':
      return below;
    case 'project':
      for (const { column, value } of relation.items) {
        const reach = value.kind === 'column' ? below.get(value.id) : undefined;
        if (reach)
          reaches.set(
            column.id,
            passing(reach, (derived) => relation.items.push(passThrough(derived))),
          );
      }
      return reaches;
    case 'window':
    case 'unnest':
      if (!relation.passed) return below;
      for (const [id, reach] of below) {
        reaches.set(
          id,
          passing(reach, (derived) => (relation.passed = [...(relation.passed ?? []), derived])),
        );
      }
      return reaches;
    default:
      return reaches;
  }
}

/** It comes last, as other rewrites take a scan's columns for stored ones. */
export function deriveColumns(root: Relation, ids: ColumnIds, effort: Effort): Relation {
  const hasPath = (node: Relation): boolean =>
    inputsOf(node).length > 0 && scalarsOf(node).some((scalar) => !everyPart(scalar, (part) => !isPath(part)));
  if (!nodesOf(root).some(hasPath)) return root;
  const deriver = new Deriver(ids);
  const derived = deriver.whole(root, true);
  return deriver.hasDerived ? mergeProjections(pruneColumns(derived), ids, effort) : root;
}
