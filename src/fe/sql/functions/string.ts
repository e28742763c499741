import { BulkheadError } from '../../../common/errors.ts';
import { MAX_STRING_GROWTH_BYTES } from '../../../common/limits.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { caseWhen, coalesce } from '../typing/conditional.ts';
import { BOOLEAN, INT, STRING } from '../typing/kinds.ts';
import { integerLiteral, stringLiteral, textValue } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { constantText, kernel, matching, type ScalarDefinition, scalar } from './definition.ts';
import { startsOrEndsWith } from './pattern.ts';

export function concatenate(...parts: Scalar[]): Scalar {
  if (parts.length === 1) return parts[0] as Scalar;
  const constants = parts.map(textValue);
  const length = constants.reduce((sum: number, text) => sum + (text?.length ?? Number.POSITIVE_INFINITY), 0);
  if (length <= MAX_STRING_GROWTH_BYTES) return stringLiteral(constants.join(''));
  return kernelCall('concat', STRING, ...parts);
}

function byteLength(value: Scalar): Scalar {
  return operator('LENGTH', INT, value.type.kind === 'BINARY' ? value : castTo(value, STRING));
}

const trimSpaces = (name: string) => (value: Scalar) => kernelCall(name, STRING, value, stringLiteral(' '));

const locate = (part: Scalar, value: Scalar): Scalar => kernelCall('locate', INT, part, value, integerLiteral(1));

const comparedWithEmpty = (op: 'EQUAL' | 'NOT_EQUAL') => (value: Scalar) =>
  operator(op, BOOLEAN, coalesce(value, stringLiteral('')), stringLiteral(''));

function collate(value: Scalar, collation: Scalar): Scalar {
  const name = constantText(collation, 'A collation');
  if (/^(binary|utf8\w*_bin)$/i.test(name)) return value;
  throw new BulkheadError('NOT_SUPPORTED', `The collation ${name} is not supported: strings compare by their bytes`);
}

export const STRING_FUNCTIONS: ScalarDefinition[] = [
  scalar('CONCAT(string, ...)', 'Joins the strings; NULL if any is.', concatenate),
  kernel('CONCAT_WS(string, string, ...)', 'Joins the strings that are not NULL, with the first between them.', STRING),
  scalar('LENGTH|OCTET_LENGTH(any)', 'The length in bytes.', byteLength),
  scalar('CHAR_LENGTH|CHARACTER_LENGTH(string)', 'The length in characters.', (value) =>
    operator('CHAR_LENGTH', INT, value),
  ),
  scalar('BIT_LENGTH(any)', 'The length in bits.', (value) =>
    arithmetic('MULTIPLY', byteLength(value), integerLiteral(8)),
  ),
  kernel('UPPER|UCASE(string)', 'In upper case.', STRING),
  kernel('LOWER|LCASE(string)', 'In lower case.', STRING),
  kernel('INITCAP(string)', 'Each word with a capital first letter and the rest in lower case.', STRING),
  scalar(
    'SUBSTRING|SUBSTR|MID(string, integer[, integer])',
    'Characters from a position, up to a length. Position 1 is the first and -1 the last.',
    (...args) => operator('SUBSTRING', STRING, ...args),
  ),
  scalar('LEFT|STRLEFT(string, integer)', 'The first n characters.', (value, count) =>
    operator('SUBSTRING', STRING, value, integerLiteral(1), count),
  ),
  kernel('RIGHT|STRRIGHT(string, integer)', 'The last n characters.', STRING),
  scalar('TRIM(string)', 'Without leading and trailing spaces.', trimSpaces('trim')),
  scalar('LTRIM(string)', 'Without leading spaces.', trimSpaces('ltrim')),
  scalar('RTRIM(string)', 'Without trailing spaces.', trimSpaces('rtrim')),
  kernel(
    'TRIM(string, string)',
    'Without copies of the second string at either end. Also `TRIM([BOTH | LEADING | TRAILING] x FROM s)`.',
    STRING,
  ),
  kernel('LTRIM(string, string)', 'Without leading copies of the second string.', STRING),
  kernel('RTRIM(string, string)', 'Without trailing copies of the second string.', STRING),
  kernel('LPAD(string, integer, string)', 'Padded on the left, or cut, to that many characters.', STRING),
  kernel('RPAD(string, integer, string)', 'Padded on the right, or cut, to that many characters.', STRING),
  kernel('REPEAT(string, integer)', 'The string n times.', STRING),
  scalar('SPACE(integer)', 'That many spaces.', (count) => kernelCall('space', STRING, stringLiteral(' '), count)),
  kernel('REPLACE(string, string, string)', 'With every copy of the second string replaced by the third.', STRING),
  kernel(
    'INSERT(string, integer, integer, string)',
    'With the characters from a position, up to a length, replaced.',
    STRING,
  ),
  scalar(
    'SUB_REPLACE(string, string, integer[, integer])',
    'With the second string in place of as many characters, or of a given length, from a position that counts from 0. NULL outside the string.',
    (...args) => kernelCall(args.length === 4 ? 'sub_replace' : 'sub_replace_as_many', STRING, ...args),
  ),
  scalar(
    'APPEND_TRAILING_CHAR_IF_ABSENT(string, string)',
    'With the second string at its end, if it was not.',
    (...args) =>
      once('append_if_absent', args as [Scalar, Scalar], ([text, end]) =>
        caseWhen([[kernelCall('ends_with', BOOLEAN, text, end), text]], concatenate(text, end)),
      ),
  ),
  kernel(
    'TRANSLATE(string, string, string)',
    'With each character of the second string replaced by its match in the third, or dropped.',
    STRING,
  ),
  scalar('REVERSE(any)', "A string's characters, or an ARRAY's elements, in reverse order.", (value) =>
    value.type.kind === 'ARRAY'
      ? kernelCall('array_reverse', value.type, value)
      : kernelCall('reverse', STRING, castTo(value, STRING)),
  ),
  scalar('INSTR(string, string)', 'The position of the second string in the first, or 0.', (value, part) =>
    locate(part, value),
  ),
  scalar(
    'LOCATE(string, string)',
    'The position of the first string in the second, or 0. Also `POSITION(x IN s)`.',
    locate,
  ),
  kernel('LOCATE(string, string, integer)', 'The same, searching from a position.', INT),
  matching('STARTS_WITH(string, string)', 'Whether the first string starts with the second.', (value, part) =>
    startsOrEndsWith('starts', value, part),
  ),
  matching('ENDS_WITH(string, string)', 'Whether the first string ends with the second.', (value, part) =>
    startsOrEndsWith('ends', value, part),
  ),
  kernel(
    'SUBSTRING_INDEX(string, string, integer)',
    'What comes before the nth delimiter, or after the nth from the end when n is negative.',
    STRING,
  ),
  kernel(
    'SPLIT_PART(string, string, integer)',
    'The nth piece between delimiters, from the end when n is negative; NULL if there is none.',
    STRING,
  ),
  kernel('COUNT_SUBSTRINGS(string, string)', 'How often the second string occurs in the first, without overlaps.', INT),
  kernel('FIND_IN_SET(string, string)', 'The place of the first string in a comma-separated list, or 0.', INT),
  kernel('STRCMP(string, string)', '-1, 0 or 1 as the first string sorts before, with or after the second.', INT),
  scalar('NULL_OR_EMPTY(string)', 'Whether the string is NULL or empty.', comparedWithEmpty('EQUAL')),
  scalar('NOT_NULL_OR_EMPTY(string)', 'Whether the string has any characters.', comparedWithEmpty('NOT_EQUAL')),
  scalar(
    'COLLATE(any, string)',
    'Written `x COLLATE name` or `BINARY x`. Only binary collations are accepted.',
    collate,
  ),
];
