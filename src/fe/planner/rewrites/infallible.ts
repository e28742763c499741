/** Which expressions raise no error, whatever the row. Whatever is not known to be one of them may fail. */
import { MAX_DECIMAL_PRECISION } from '../../../common/types.ts';
import type { Operator, Relation, Scalar } from '../../sql/relation.ts';
import { argsOf, columnsRead, outputColumns } from '../../sql/tree.ts';
import { exactRange, fits, isExact, rescale } from '../../sql/typing/kinds.ts';
import { exactValue } from '../../sql/typing/literals.ts';
import { nodesOf } from '../relations.ts';
import { everyPart } from '../scalars.ts';
import { COMPARISONS } from './simplify.ts';

const OPERATORS: ReadonlySet<Operator> = new Set([
  ...(Object.keys(COMPARISONS) as Operator[]),
  'NULL_SAFE_EQUAL',
  ...(['AND', 'OR', 'NOT', 'IS_NULL', 'IN', 'CASE', 'COALESCE', 'LIKE', 'LENGTH', 'CHAR_LENGTH', 'SUBSTRING'] as const),
  ...(['YEAR', 'QUARTER', 'MONTH', 'DAY', 'WEEKDAY', 'HOUR', 'MINUTE', 'SECOND', 'DATE_TRUNC'] as const),
]);

/** The kernels that give a value or NULL for any arguments. */
const FUNCTIONS = new Set(
  [
    'lower upper initcap reverse translate trim ltrim rtrim right locate starts_with ends_with like strcmp',
    'split_part substring_index count_substrings find_in_set url_part query_parameter extract_url_parameter',
    'ascii ord char in_base conv unhex from_base64 url_decode inet_aton inet_ntoa crc32 md5 sha1 sha256',
    'json_extract json_extract_string json_exists json_keys json_type json_length json_valid json_unquote json_value',
    'in_list cast try_cast truth_as_digit number_key json_key thousands greatest least greatest_by least_by',
    'sign sqrt cbrt ln log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh isnan isinf',
    'bitand bitor bitxor shift_left shift_right bit_count',
    'date_add date_sub date_floor date_ceil datediff timestampdiff timediff addtime',
    'time_to_sec sec_to_time maketime makedate from_days',
    'dayofyear week yearweek last_day hour minute second microsecond',
    'array_size array_position array_count_equal arrays_overlap map_keys map_values',
    'date_format time_format str_to_date convert_tz unix_timestamp from_unixtime zoned',
  ].flatMap((names) => names.split(' ')),
);

/** These fail only for a bad pattern, and a constant one does so before any row. */
const MATCHES = new Set(['regexp', 'regexp_extract', 'regexp_extract_or_null', 'regexp_count']);

const ROUNDINGS = new Set(['round', 'truncate', 'floor', 'ceil']);

function isInfallibleCall({ name, type, args, body, arrays }: Scalar & { kind: 'function' }): boolean {
  if (body) return !arrays && everyPart(body, isInfallibleNode);
  if (MATCHES.has(name)) return args[1]?.kind === 'literal';
  if (!ROUNDINGS.has(name)) return FUNCTIONS.has(name);
  // Unless it is cut short, a DECIMAL has room for the carry.
  const hasRoom = type.kind === 'DECIMAL' && type.precision < MAX_DECIMAL_PRECISION && args[1]?.kind === 'literal';
  return hasRoom || type.kind === 'DOUBLE';
}

/** Each is least and greatest where its operands are. */
const ARITHMETIC: Partial<Record<Operator, (left: bigint, right: bigint) => bigint>> = {
  ADD: (left, right) => left + right,
  SUBTRACT: (left, right) => left - right,
  MULTIPLY: (left, right) => left * right,
};

function extremesOf(value: Scalar): readonly bigint[] {
  const constant = exactValue(value);
  return constant === undefined ? exactRange(value.type) : [constant];
}

/** Leaves its operands aside. */
function isInfallibleNode(scalar: Scalar): boolean {
  if (scalar.kind === 'function') return isInfallibleCall(scalar);
  if (scalar.kind !== 'operator') return scalar.kind !== 'subquery';
  const { op, type } = scalar;
  const [first, second] = scalar.args as [Scalar, Scalar];
  if (op === 'CAST') {
    if (!isExact(type)) return type.kind !== 'FLOAT';
    return (
      isExact(first.type) && extremesOf(first).every((end) => fits(rescale(end, first.type.scale, type.scale), type))
    );
  }
  const compute = ARITHMETIC[op];
  if (!compute || !isExact(type)) return OPERATORS.has(op);
  return extremesOf(first).every((left) => extremesOf(second).every((right) => fits(compute(left, right), type)));
}

/** These can fail, but no message of theirs holds a value. Nor does an operator's. */
const DISCREET = new Set(
  [
    'concat concat_ws lpad rpad repeat space replace insert sub_replace sub_replace_as_many hex to_base64',
    'mask mask_first_n mask_last_n round truncate floor ceil pow exp to_float',
    'split_by_string url_encode encrypt struct_field element_bytes make_list make_map nested_text nested_json',
  ].flatMap((names) => names.split(' ')),
);

/** Of these families, only the check of a JSON path that is no constant quotes its argument. */
const DISCREET_FAMILIES = /^(array|bitmap|hll|map|st|json(?!_path))_/;

/** The name of a function that is given a column, and is not known to keep it out of its errors. */
export function quotingCallIn(scalar: Scalar): string | undefined {
  const within = argsOf(scalar).map(quotingCallIn).find(Boolean);
  if (within || scalar.kind !== 'function' || columnsRead(scalar).size === 0) return within;
  const { name, args, body } = scalar;
  if (body) return quotingCallIn(body);
  const hasFixedPattern = name.startsWith('regexp_replace') && args.slice(1).every(({ kind }) => kind === 'literal');
  return hasFixedPattern || DISCREET.has(name) || DISCREET_FAMILIES.test(name) || isInfallibleCall(scalar)
    ? undefined
    : name;
}

/** Gives a test of whether an expression over `input` cannot fail, even with the definitions of its columns put in. */
export function infallibleOver(input: Relation): (scalar: Scalar) => boolean {
  const fallible = new Set<number>();
  const isInfallible = (scalar: Scalar): boolean =>
    everyPart(scalar, (part) => (part.kind === 'column' ? !fallible.has(part.id) : isInfallibleNode(part)));
  for (const node of nodesOf(input).reverse()) {
    const computed = node.kind === 'project' ? node.items : node.kind === 'aggregate' ? node.keys : [];
    for (const { column, value } of computed) if (!isInfallible(value)) fallible.add(column.id);
    if (node.kind !== 'set') continue;
    for (const given of node.inputs.map(outputColumns)) {
      for (const [at, { id }] of node.columns.entries()) if (fallible.has(given[at]?.id ?? -1)) fallible.add(id);
    }
  }
  return isInfallible;
}
