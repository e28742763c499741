import type { Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { BIGINT, BINARY, HLL, isInteger, STRING } from '../typing/kinds.ts';
import { emptySketch } from '../typing/sketches.ts';
import { type AggregateDefinition, aggregate, type Definition, kernel, scalar } from './definition.ts';
import { bytesOfBase64 } from './encoding.ts';

/** The hash is of the value's text, which the kernel writes for itself if it is an integer. */
function hashed(value: Scalar): Scalar {
  const isPlain = isInteger(value.type) && value.type.kind !== 'LARGEINT';
  return kernelCall('hll_of', HLL, kernelCall('hll_hash', BIGINT, isPlain ? value : castTo(value, BINARY)));
}

/** The aggregate takes hashes too, which saves making an HLL of each. */
function union(type: Type): AggregateDefinition['bind'] {
  return ({ accumulate }, sketch) => {
    const args = sketch.kind === 'function' && sketch.name === 'hll_of' ? sketch.args : [sketch];
    return accumulate({ name: 'hll_union', type, args, distinct: false });
  };
}

export const HLL_FUNCTIONS: Definition[] = [
  scalar('HLL_HASH(any)', "The sketch of one value's text; empty for NULL.", hashed),
  scalar('HLL_EMPTY()', 'The sketch of no values.', () => emptySketch(HLL)),
  kernel(
    'HLL_CARDINALITY(hll)',
    'The number of distinct values: exact up to 160, and then an estimate with a standard error of 0.8%. 0 for NULL.',
    BIGINT,
  ),
  kernel('HLL_TO_BASE64(hll)', 'Its [bytes](bitmaps.md#stored-forms) in Base64.', STRING, 'sketch_to_base64'),
  scalar('HLL_FROM_BASE64(string)', 'The sketch that HLL_TO_BASE64 wrote, or NULL.', (text) =>
    kernelCall('hll_from_bytes', HLL, bytesOfBase64(text)),
  ),
  scalar('HLL_SERIALIZE(hll)', 'Its bytes.', (sketch) => operator('CAST', BINARY, sketch)),
  kernel('HLL_DESERIALIZE(bytes)', 'The sketch that HLL_SERIALIZE wrote, or NULL.', HLL, 'hll_from_bytes'),
  aggregate('HLL_UNION|HLL_RAW_AGG(hll)', "An aggregate: the sketch of all the rows' values.", union(HLL)),
  aggregate(
    'HLL_UNION_AGG(hll)',
    'An aggregate: the cardinality of HLL_UNION. `COUNT(DISTINCT hll)` is the same.',
    union(BIGINT),
  ),
];
