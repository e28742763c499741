/** Text that is not JSON gives NULL. */

import { BulkheadError } from '../../../common/errors.ts';
import { isNested, type Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { coalesce } from '../typing/conditional.ts';
import { isJson, JSON_TEXT, jsonText } from '../typing/json-value.ts';
import { BIGINT, BOOLEAN, DOUBLE, INT, isNumeric, LARGEINT, STRING } from '../typing/kinds.ts';
import { FALSE, isNullLiteral, literal, stringLiteral, TRUE, textValue } from '../typing/literals.ts';
import { nestedJson } from '../typing/nested.ts';
import { constantText, kernel, type ScalarDefinition, scalar } from './definition.ts';

export const parseJson = (text: Scalar): Scalar => extract(text, stringLiteral('$'));

const quoted = (text: Scalar): Scalar => kernelCall('json_quote', STRING, text);

/** A string as the key of an object, with its quotes. NULL is an error. */
const asJsonKey = (text: Scalar): Scalar => quoted(kernelCall('json_object_key', STRING, text));

/** A value as JSON text, never NULL. */
export function asJson(value: Scalar): Scalar {
  if (isNested(value.type)) return coalesce(nestedJson(value), stringLiteral('null'));
  let text = castTo(jsonText(value), STRING);
  if (value.type.kind === 'BOOLEAN') text = kernelCall('json_boolean', STRING, value);
  else if (!isNumeric(value.type) && !isJson(value.type)) text = quoted(text);
  return coalesce({ ...text, type: STRING }, stringLiteral('null'));
}

/** In one call. Each wraps the last or may copy the document. */
const MAX_PATHS = 30;
/** kMaxJsonLevels in the kernels. */
const MAX_PATH_STEPS = 200;
const MAX_INDEX = 2 ** 31 - 1;

const PATH_STEP = /\.(?:\*|"[^"]*"|[^.["*\s]+)|\.?\[(?:\d+|\*|last(?: *- *\d+)?)\]/gy;

/** A key, an index that is -1 for the last, or for a wildcard the kind of container. */
function stepOf(text: string): string | number | object {
  if (text === '.*') return {};
  if (text.startsWith('."')) return text.slice(2, -1).replaceAll('\\\\', '\\');
  if (!/^\.?\[/.test(text)) return text.slice(1);
  if (text.includes('*')) return [];
  const index = Math.min(Number(/\d+/.exec(text)?.[0] ?? 0), MAX_INDEX);
  return text.includes('last') ? -1 - index : index;
}

/** A path as the kernels take it, a JSON array of its steps, and whether it is a constant that can match many values. */
function pathOf(path: Scalar, allowsWildcards = true): { steps: Scalar; many: boolean } {
  if (path.kind !== 'literal')
    return { steps: kernelCall('json_path', STRING, path, allowsWildcards ? TRUE : FALSE), many: false };
  const text = constantText(path, 'A JSON path').trim();
  const written = text.slice(1).match(PATH_STEP) ?? [];
  if (`$${written.join('')}` !== text)
    throw new BulkheadError('INVALID', `Invalid JSON path expression: ${text.slice(0, 80)}`);
  if (written.length > MAX_PATH_STEPS)
    throw new BulkheadError('LIMIT_EXCEEDED', `A JSON path has at most ${MAX_PATH_STEPS} steps`);
  const steps = written.map(stepOf);
  return { steps: stringLiteral(JSON.stringify(steps)), many: steps.some((step) => typeof step === 'object') };
}

/** Calls a kernel that takes a document, a path without wildcards, and perhaps a value. */
function atPath(name: string, type: Type, document: Scalar, path: Scalar, ...value: Scalar[]): Scalar {
  if (isNullLiteral(path)) return literal(type, null);
  const { steps, many } = pathOf(path, name === 'json_extract_string');
  if (many) throw new BulkheadError('INVALID', 'This JSON path cannot have a wildcard');
  return kernelCall(name, type, document, steps, ...value);
}

function extract(document: Scalar, ...given: Scalar[]): Scalar {
  if (given.length > MAX_PATHS)
    throw new BulkheadError('LIMIT_EXCEEDED', `A call takes at most ${MAX_PATHS} JSON paths`);
  if (given.some(isNullLiteral)) return literal(JSON_TEXT, null);
  const paths = given.map((path) => pathOf(path));
  const name = paths.length > 1 || paths[0]?.many ? 'json_extract_all' : 'json_extract';
  return kernelCall(name, JSON_TEXT, document, ...paths.map(({ steps }) => steps));
}

function extractText(document: Scalar, path: Scalar): Scalar {
  if (!isNullLiteral(path) && pathOf(path).many) return { ...extract(document, path), type: STRING };
  return atPath('json_extract_string', STRING, document, path);
}

function typedExtraction(names: string, type: Type): ScalarDefinition {
  return scalar(`${names}(string, string)`, `The value at a path as ${type.kind}, or NULL.`, (document, path) =>
    castTo(extractText(document, path), type),
  );
}

/** Applies a kernel to the value at an optional path. */
function inspection(name: string, type: Type): (document: Scalar, path?: Scalar) => Scalar {
  return (document, path) => kernelCall(name, type, path ? extract(document, path) : jsonText(document));
}

function pairsOf(args: Scalar[], what: string): [Scalar, Scalar][] {
  if (args.length % 2 !== 0) throw new BulkheadError('ARGUMENT_COUNT', `Each ${what} needs a value after it`);
  return args.flatMap((first, i): [Scalar, Scalar][] =>
    i % 2 === 0 ? [[castTo(first, STRING), asJson(args[i + 1] as Scalar)]] : [],
  );
}

/** Each of `members` is the pieces of its text. */
function enclosed(name: string, open: string, members: Scalar[][], close: string): Scalar {
  const pieces = members.flatMap((member) => [stringLiteral(','), ...member]).slice(1);
  return kernelCall(name, JSON_TEXT, stringLiteral(open), ...pieces, stringLiteral(close));
}

function array(...values: Scalar[]): Scalar {
  const members = values.map((value) => [asJson(value)]);
  return enclosed('json_array', '[', members, ']');
}

function object(...args: Scalar[]): Scalar {
  const members = pairsOf(args, 'key').map(([key, value]) => [asJsonKey(key), stringLiteral(':'), value]);
  return enclosed('json_object', '{', members, '}');
}

function edit(name: string, summary: string): ScalarDefinition {
  const definition = scalar(`${name.toUpperCase()}(string, any, any, ...)`, summary, (document, ...changes) =>
    pairsOf(changes, 'path').reduce(
      (result, [path, value]) => atPath(name, JSON_TEXT, result, path, value),
      parseJson(document),
    ),
  );
  return { ...definition, maxArgs: 1 + 2 * MAX_PATHS };
}

const DEFINITIONS: ScalarDefinition[] = [
  scalar(
    'JSON_EXTRACT|JSON_QUERY|JSONB_EXTRACT(string, string, ...)',
    "The JSON at a path such as `$.a[0]`; an array for several paths or a wildcard. Also `x -> 'path'`.",
    extract,
  ),
  scalar(
    'JSON_EXTRACT_STRING|GET_JSON_STRING|GET_JSON_OBJECT|JSON_VALUE|JSONB_EXTRACT_STRING(string, string)',
    "The value at a path as text; NULL for JSON's null. Also `x ->> 'path'`.",
    extractText,
  ),
  typedExtraction('JSON_EXTRACT_INT|GET_JSON_INT|JSONB_EXTRACT_INT', INT),
  typedExtraction('JSON_EXTRACT_BIGINT|GET_JSON_BIGINT|JSONB_EXTRACT_BIGINT', BIGINT),
  typedExtraction('JSON_EXTRACT_LARGEINT', LARGEINT),
  typedExtraction('JSON_EXTRACT_DOUBLE|GET_JSON_DOUBLE|JSONB_EXTRACT_DOUBLE', DOUBLE),
  typedExtraction('JSON_EXTRACT_BOOL|GET_JSON_BOOL|JSONB_EXTRACT_BOOL', BOOLEAN),
  scalar(
    'JSON_EXTRACT_ISNULL|JSONB_EXTRACT_ISNULL(string, string)',
    "Whether the value at a path is JSON's null; NULL if there is none.",
    (document, path) => operator('EQUAL', BOOLEAN, { ...extract(document, path), type: STRING }, stringLiteral('null')),
  ),
  kernel('JSON_UNQUOTE(string)', 'A JSON string as plain text; anything else unchanged.', STRING),
  scalar('JSON_QUOTE(string)', 'Text as a JSON string.', quoted),
  kernel('JSON_VALID(string)', 'Whether the text is JSON.', BOOLEAN),
  scalar(
    'JSON_PARSE|PARSE_JSON|JSONB_PARSE|JSON_PARSE_ERROR_TO_NULL|JSONB_PARSE_ERROR_TO_NULL(string)',
    'The text as compact JSON, or NULL. Also `CAST(x AS JSON)`.',
    parseJson,
  ),
  scalar(
    'JSON_TYPE(string[, string])',
    'OBJECT, ARRAY, STRING, INTEGER, DOUBLE, BOOLEAN or NULL.',
    inspection('json_type', STRING),
  ),
  scalar(
    'JSON_LENGTH(string[, string])',
    'The number of items or keys; 1 for a scalar.',
    inspection('json_length', INT),
  ),
  scalar('JSON_KEYS(string[, string])', "An object's keys as a JSON array.", inspection('json_keys', JSON_TEXT)),
  scalar(
    'JSON_EXISTS_PATH|JSON_EXISTS|JSONB_EXISTS_PATH(string, string)',
    'Whether there is a value at the path.',
    (document, path) => atPath('json_exists', BOOLEAN, document, path),
  ),
  scalar(
    'JSON_CONTAINS(string, string[, string])',
    'Whether a document, or its value at a path, contains another.',
    (document, candidate, path?: Scalar) =>
      kernelCall('json_contains', BOOLEAN, path ? extract(document, path) : parseJson(document), parseJson(candidate)),
  ),
  scalar('JSON_ARRAY([any, ...])', 'An array of the values.', array),
  scalar('JSON_OBJECT([any, ...])', 'An object of alternating keys and values.', object),
  edit('json_set', 'With a value put at each path.'),
  edit('json_insert', 'The same, only where there is none yet.'),
  edit('json_replace', 'The same, only where there is one already.'),
  {
    ...scalar('JSON_REMOVE(string, string, ...)', 'Without the values at the paths.', (document, ...paths) =>
      paths.reduce((result, path) => atPath('json_remove', JSON_TEXT, result, path), parseJson(document)),
    ),
    maxArgs: 1 + MAX_PATHS,
  },
  scalar(
    'JSON_MERGE_PATCH(string, string)',
    'The first document patched by the second (RFC 7396).',
    (document, patch) => kernelCall('json_merge_patch', JSON_TEXT, parseJson(document), parseJson(patch)),
  ),
];

const pathsAmong = (args: Scalar[]): Scalar[] => args.slice(1).filter((arg) => /^\s*\$/.test(textValue(arg) ?? ''));

/** Paths follow a document, and the functions that build one take none. */
export const JSON_FUNCTIONS: ScalarDefinition[] = DEFINITIONS.map((definition) =>
  definition.parameters[0] === 'string' ? { ...definition, patternsAmong: pathsAmong } : definition,
);
