import { BulkheadError } from '../../../common/errors.ts';
import { arrayType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { jsonValue } from '../typing/json-value.ts';
import { BOOLEAN, INT, STRING } from '../typing/kinds.ts';
import { integerLiteral, stringLiteral, textValue } from '../typing/literals.ts';
import { constantNumber, constantText, kernel, matching, type ScalarDefinition, scalar } from './definition.ts';

const escapeWildcards = (text: string): string => text.replace(/[\\%_]/g, '\\$&');

/** Restates a pattern with the backslash as its escape. An escape at the very end stands for itself. */
function withBackslashEscapes(pattern: string, escapeCharacter: string): string {
  const characters = [...pattern];
  let result = '';
  for (let i = 0; i < characters.length; i++) {
    const character = characters[i] as string;
    if (character === escapeCharacter) result += escapeWildcards(characters[++i] ?? character);
    else result += character === '\\' ? '\\\\' : character;
  }
  return result;
}

function like(value: Scalar, pattern: Scalar, escapeValue: Scalar = stringLiteral('\\')): Scalar {
  const escapeCharacter = constantText(escapeValue, 'ESCAPE');
  if ([...escapeCharacter].length > 1) throw new BulkheadError('INVALID', 'ESCAPE takes one character');
  const text = textValue(pattern);
  if (text !== undefined)
    return operator('LIKE', BOOLEAN, value, stringLiteral(withBackslashEscapes(text, escapeCharacter)));
  return kernelCall('like', BOOLEAN, value, pattern, escapeValue);
}

export function startsOrEndsWith(side: 'starts' | 'ends', value: Scalar, part: Scalar): Scalar {
  const text = textValue(part);
  if (text === undefined) return kernelCall(`${side}_with`, BOOLEAN, value, part);
  return operator(
    'LIKE',
    BOOLEAN,
    value,
    stringLiteral(side === 'starts' ? `${escapeWildcards(text)}%` : `%${escapeWildcards(text)}`),
  );
}

const MAX_GROUP = 9;

const extraction = (name: string) => (value: Scalar, pattern: Scalar, group: Scalar) =>
  kernelCall(name, STRING, value, pattern, integerLiteral(constantNumber(group, 'The group', 0, MAX_GROUP)));

/** In the order of Part in native/exec/functions/urls.cc. */
const URL_PARTS = ['PROTOCOL', 'USERINFO', 'AUTHORITY', 'HOST', 'PORT', 'PATH', 'FILE', 'QUERY', 'REF'];

function urlPart(url: Scalar, part: Scalar): Scalar {
  const index = URL_PARTS.indexOf(constantText(part, 'The part of a URL').toUpperCase());
  if (index < 0) throw new BulkheadError('INVALID', `The part of a URL is one of ${URL_PARTS.join(', ')}`);
  return kernelCall('url_part', STRING, url, integerLiteral(index));
}

export const PATTERN_FUNCTIONS: ScalarDefinition[] = [
  matching(
    'LIKE(string, string[, string])',
    "Written `s LIKE pattern [ESCAPE 'c']`. `%` matches any text and `_` one character.",
    (value, ...rest) => like(jsonValue(value), ...(rest as [Scalar])),
  ),
  scalar(
    'REGEXP|REGEXP_LIKE(string, string)',
    'Whether an RE2 pattern matches anywhere. Also `s REGEXP pattern` and `RLIKE`.',
    (value, pattern) => kernelCall('regexp', BOOLEAN, jsonValue(value), pattern),
  ),
  scalar(
    'REGEXP_EXTRACT(string, string, integer)',
    'A group of the first match (0 for all of it), or the empty string.',
    extraction('regexp_extract'),
  ),
  scalar(
    'REGEXP_EXTRACT_OR_NULL(string, string, integer)',
    'The same, but NULL without a match.',
    extraction('regexp_extract_or_null'),
  ),
  scalar('REGEXP_SUBSTR(string, string)', 'The first match, or NULL.', (value, pattern) =>
    kernelCall('regexp_extract_or_null', STRING, value, pattern, integerLiteral(0)),
  ),
  kernel('REGEXP_COUNT(string, string)', 'The number of matches.', INT),
  kernel(
    'REGEXP_REPLACE(string, string, string)',
    'With every match replaced. `\\\\1` in the replacement is the first group.',
    STRING,
  ),
  kernel('REGEXP_REPLACE_ONE(string, string, string)', 'With the first match replaced.', STRING),
  scalar('MULTI_MATCH_ANY(string, any)', 'Whether any of an array of patterns matches.', (value, patterns) =>
    kernelCall('multi_match_any', BOOLEAN, value, castTo(patterns, arrayType(STRING))),
  ),
  kernel('PROTOCOL(string)', "A URL's scheme, or ''.", STRING),
  kernel('DOMAIN(string)', "A URL's host if it has a dot, or ''. The scheme may be left out.", STRING),
  kernel('DOMAIN_WITHOUT_WWW(string)', 'The same without a leading `www.`.', STRING),
  scalar('PARSE_URL(string, string)', `A part of a URL: ${URL_PARTS.join(', ')}.`, urlPart),
  scalar('PARSE_URL(string, string, string)', 'With QUERY, the value of one parameter.', (url, part, key) =>
    kernelCall('query_parameter', STRING, urlPart(url, part), key),
  ),
  kernel('EXTRACT_URL_PARAMETER(string, string)', "The value of a parameter, or '' if there is none.", STRING),
];
