import type { Scalar } from '../relation.ts';
import { keysOf, mapOfArrays, valuesOf } from '../typing/arrays.ts';
import { toCommonType } from '../typing/coercion.ts';
import { mapElements } from '../typing/lambda.ts';
import { makeStruct } from '../typing/nested.ts';
import { once } from '../typing/once.ts';
import { concatenated, contains, sizeOf } from './array.ts';
import { type ScalarDefinition, scalar } from './definition.ts';

export const halvesOf = (map: Scalar): [keys: Scalar, values: Scalar] => [keysOf(map), valuesOf(map)];

export const MAP_FUNCTIONS: ScalarDefinition[] = [
  scalar('MAP_SIZE(map)', 'The number of keys.', sizeOf),
  scalar('MAP_KEYS(map)', 'The keys, as an ARRAY.', keysOf),
  scalar('MAP_VALUES(map)', 'The values, in the same order.', valuesOf),
  scalar('MAP_CONTAINS_KEY(map, any)', 'Whether it has the key.', (map, key) => contains(keysOf(map), key)),
  scalar('MAP_CONTAINS_VALUE(map, any)', 'Whether it has the value. NULL finds a NULL.', (map, value) =>
    contains(valuesOf(map), value),
  ),
  scalar('MAP_ENTRIES(map)', 'An ARRAY of STRUCTs with the fields `key` and `value`.', (map) =>
    once('map_entries', [map], ([own]) => mapElements(halvesOf(own), (...pair) => makeStruct(['key', 'value'], pair))),
  ),
  scalar(
    'MAP_FROM_ARRAYS(array, array)',
    'A MAP of as many keys as values. The last value of a key wins.',
    mapOfArrays,
  ),
  scalar('MAP_CONCAT(map, ...)', 'The pairs of all of them. The last value of a key wins.', (...maps) =>
    once('map_concat', toCommonType(maps)[1], (alike) =>
      mapOfArrays(concatenated(...alike.map(keysOf)), concatenated(...alike.map(valuesOf))),
    ),
  ),
];
