import { BulkheadError } from '../../../common/errors.ts';
import type { Scalar } from '../relation.ts';
import { makeArray, makeMap, makeStruct, subscript } from '../typing/nested.ts';
import { constantText, type ScalarDefinition, scalar } from './definition.ts';

function pairs(name: string, args: Scalar[]): [Scalar[], Scalar[]] {
  if (args.length % 2 === 1) throw new BulkheadError('ARGUMENT_COUNT', `${name} takes its arguments in pairs`);
  return [args.filter((_, index) => index % 2 === 0), args.filter((_, index) => index % 2 === 1)];
}

export const NESTED_FUNCTIONS: ScalarDefinition[] = [
  scalar('ARRAY([any, ...])', 'An ARRAY of the arguments. Also written `[1, 2]`.', (...values) => makeArray(values)),
  scalar(
    'MAP([any, any, ...])',
    "A MAP from keys and values in turn; of equal keys the last stays. Also written `{'a': 1}`.",
    (...args) => makeMap(...pairs('MAP', args)),
  ),
  scalar(
    'STRUCT(any, ...)',
    'A STRUCT whose fields are `col1`, `col2` and so on. Also written `{1, 2}`.',
    (...values) =>
      makeStruct(
        values.map((_, index) => `col${index + 1}`),
        values,
      ),
  ),
  scalar('NAMED_STRUCT(any, any, ...)', 'A STRUCT from constant names and values in turn.', (...args) => {
    const [names, values] = pairs('NAMED_STRUCT', args);
    return makeStruct(
      names.map((name) => constantText(name, "A field's name")),
      values,
    );
  }),
  scalar(
    'ELEMENT_AT|STRUCT_ELEMENT(any, any)',
    "An ARRAY's element by its place from 1, or from the end if negative; a MAP's value by its key; a STRUCT's field by its name or place. Also written `x[i]`.",
    subscript,
  ),
];
