import { firstNot } from '../../../common/bisect.ts';
import { packedListOf } from '../../sql/packed-list.ts';
import type { Operator, Relation, Scalar } from '../../sql/relation.ts';
import type { Probe } from '../../sql/table-source.ts';
import { mapInputs } from '../../sql/tree.ts';
import { probeOf } from '../key-filter.ts';
import type { RelationOf } from '../relations.ts';
import { isOperator, operandsOf, withValues } from '../scalars.ts';
import { type ChooseSplits, type MayPass, type Point, tableReference } from '../splits.ts';
import { compareValues, type PresentValue } from '../values.ts';
import { monotonic } from './monotonic.ts';

type Scan = RelationOf<'scan'>;

const ALWAYS: MayPass = () => true;

/** Row groups times tests, for one scan: about 100 ms. Tests beyond it prune nothing. */
const MAX_TRIALS = 4_000_000;

const MIRRORED: Partial<Record<Operator, Operator>> = {
  EQUAL: 'EQUAL',
  NOT_EQUAL: 'NOT_EQUAL',
  LESS: 'GREATER',
  LESS_EQUAL: 'GREATER_EQUAL',
  GREATER: 'LESS',
  GREATER_EQUAL: 'LESS_EQUAL',
};

/** A longer list falls into nearly every bucket of a table. */
const MAX_NAMED_VALUES = 64;

/** For a test that NULL never passes. A row group that holds NaN has no bounds. `only` are all the values that pass. */
function boundsTest(
  operand: Scalar,
  scan: Scan,
  test: (min: PresentValue, max: PresentValue) => boolean,
  only?: PresentValue[],
): MayPass {
  const column = monotonic(operand, scan);
  if (!column) return ALWAYS;
  const { fieldId, apply } = column;
  const holds: typeof test =
    operand.kind === 'column' ? test : (min, max) => test(apply(min, 'least'), apply(max, 'greatest'));
  const named = operand.kind === 'column' ? only : undefined;
  let probes: Probe[] | undefined;
  return ({ stats, rowCount }) => {
    const known = stats[fieldId];
    if (!known) return true;
    if (known.nullCount === rowCount) return false;
    if (known.mayHold && named) {
      probes ??= named.map(probeOf);
      if (!probes.some(known.mayHold)) return false;
    }
    return known.min === null || known.max === null || holds(known.min, known.max);
  };
}

/** Whether a value between the bounds may pass. */
const BOUNDS_TESTS: Partial<Record<Operator, (min: PresentValue, max: PresentValue, value: PresentValue) => boolean>> =
  {
    EQUAL: (min, max, value) =>
      typeof value === 'bigint'
        ? (min as bigint) <= value && value <= (max as bigint)
        : compareValues(min, value) <= 0 && compareValues(max, value) >= 0,
    NOT_EQUAL: (min, max, value) => compareValues(min, value) !== 0 || compareValues(max, value) !== 0,
    LESS: (min, _, value) => compareValues(min, value) < 0,
    LESS_EQUAL: (min, _, value) => compareValues(min, value) <= 0,
    GREATER: (_, max, value) => compareValues(max, value) > 0,
    GREATER_EQUAL: (_, max, value) => compareValues(max, value) >= 0,
    LIKE: (min, max, value) => {
      const prefix = /^[^%_\\]*/.exec(value as string)?.[0] ?? '';
      return compareValues(max, prefix) >= 0 && (compareValues(min, prefix) <= 0 || `${min}`.startsWith(prefix));
    },
  };

function comparisonTest(op: Operator, operand: Scalar, value: PresentValue, scan: Scan): MayPass {
  const test = BOUNDS_TESTS[op];
  if (!test || Number.isNaN(value)) return ALWAYS;
  return boundsTest(operand, scan, (min, max) => test(min, max, value), op === 'EQUAL' ? [value] : undefined);
}

function listTest(operand: Scalar, list: Scalar[], scan: Scan): MayPass {
  const values = list.flatMap((item) => (item.kind === 'literal' && item.value !== null ? [item.value] : []));
  if (values.some(Number.isNaN)) return ALWAYS;
  return sortedListTest(
    operand,
    values.sort(compareValues),
    scan,
    values.length <= MAX_NAMED_VALUES ? values : undefined,
  );
}

function sortedListTest(
  operand: Scalar,
  values: Pick<PresentValue[], 'length' | 'at'>,
  scan: Scan,
  only?: PresentValue[],
): MayPass {
  const overlaps = (min: PresentValue, max: PresentValue): boolean => {
    const low = firstNot(0, values.length, (at) => compareValues(values.at(at) as PresentValue, min) < 0);
    return low < values.length && compareValues(values.at(low) as PresentValue, max) <= 0;
  };
  return boundsTest(operand, scan, overlaps, only);
}

function nullTest(operand: Scalar, scan: Scan, wantsNull: boolean): MayPass {
  const column = monotonic(operand, scan);
  if (!column || (wantsNull && column.losesValues)) return ALWAYS;
  return ({ stats, rowCount }) => stats[column.fieldId]?.nullCount !== (wantsNull ? 0 : rowCount);
}

function compile(predicate: Scalar, scan: Scan, allowed: { tests: number }): MayPass {
  if (predicate.kind === 'literal') return () => predicate.value === 1n;
  const packed = packedListOf(predicate);
  if (packed && allowed.tests-- > 0) return sortedListTest(packed.subject, packed, scan);
  if (predicate.kind !== 'operator') return ALWAYS;
  const { op, args } = predicate;
  if (op === 'AND' || op === 'OR') {
    const tests = args.map((arg) => compile(arg, scan, allowed));
    if (op === 'OR') return tests.includes(ALWAYS) ? ALWAYS : (group) => tests.some((test) => test(group));
    const useful = tests.filter((test) => test !== ALWAYS);
    return useful.length === 0 ? ALWAYS : (group) => useful.every((test) => test(group));
  }
  if (allowed.tests-- <= 0) return ALWAYS;
  const [left, right] = args as [Scalar, Scalar?];
  if (op === 'IN') return listTest(left, args.slice(1), scan);
  if (op === 'IS_NULL') return nullTest(left, scan, true);
  if (op === 'NOT' && isOperator(left, 'IS_NULL')) return nullTest(left.args[0] as Scalar, scan, false);
  if (right?.kind === 'literal' && right.value !== null) return comparisonTest(op, left, right.value, scan);
  const mirrored = MIRRORED[op];
  if (!mirrored || !right || left.kind !== 'literal' || left.value === null) return ALWAYS;
  return comparisonTest(mirrored, right, left.value, scan);
}

/** The value that a column must have, if the predicate names one. */
function pointOf(predicate: Scalar, scan: Scan): Point | undefined {
  for (const conjunct of operandsOf('AND', predicate)) {
    const [left, right] = isOperator(conjunct, 'EQUAL') ? conjunct.args : [];
    if (left?.kind !== 'column' || right?.kind !== 'literal' || right.value === null) continue;
    const fieldId = monotonic(left, scan)?.fieldId;
    if (fieldId !== undefined) return { fieldId, probe: probeOf(right.value) };
  }
}

function pruneScan(scan: Scan, predicate?: Scalar): Scan {
  const prune: ChooseSplits = (all, values) => {
    if (!predicate) return all;
    const closed = withValues(predicate, values);
    const mayPass = compile(closed, scan, { tests: MAX_TRIALS / all.count });
    return mayPass === ALWAYS ? all : all.filter(mayPass, pointOf(closed, scan));
  };
  return { ...scan, source: tableReference(scan.source, prune) };
}

/** Gives every scan its own list of splits, without those whose bounds rule out the filter above it. */
export function pruneRowGroups(relation: Relation): Relation {
  if (relation.kind === 'scan') return pruneScan(relation);
  if (relation.kind !== 'filter' || relation.input.kind !== 'scan') return mapInputs(relation, pruneRowGroups);
  return { ...relation, input: pruneScan(relation.input, relation.predicate) };
}
