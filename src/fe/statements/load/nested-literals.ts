import { isNested, memberTypes, type Type } from '../../../common/types.ts';
import type { Expression } from '../../sql/ast.ts';
import { isInteger, isNumeric } from '../../sql/typing/kinds.ts';

const CONSTRUCTORS: Readonly<Record<string, string>> = { ARRAY: 'array', MAP: 'map', STRUCT: 'struct' };

/** Text that the sink reads as the value of a constant such as `[1, 2]`, which spares an INSERT a plan for each. */
export function nestedLiteralText(written: Expression, type: Type): string | undefined {
  if (written.kind === 'null') return 'null';
  if (!isNested(type)) {
    if (written.kind === 'string') return type.kind === 'BINARY' ? undefined : JSON.stringify(written.value);
    if (written.kind === 'boolean') return type.kind === 'BOOLEAN' ? `${written.value}` : undefined;
    if (written.kind !== 'number' || !isNumeric(type)) return undefined;
    // As text, a fraction would be refused; as a number it is rounded.
    return isInteger(type) && /[.e]/i.test(written.text) ? undefined : written.text;
  }
  if (written.kind !== 'call' || written.name !== CONSTRUCTORS[type.kind]) return undefined;
  const members = memberTypes(type);
  const count = written.args.length;
  if (type.kind === 'STRUCT' ? count !== members.length : count % members.length !== 0) return undefined;
  const items = written.args.map((item, index) => nestedLiteralText(item, members[index % members.length] as Type));
  if (items.includes(undefined)) return undefined;
  if (type.kind === 'ARRAY') return `[${items}]`;
  const separator = (index: number): string => (type.kind === 'MAP' && index % 2 === 1 ? ':' : ',');
  return `{${items.map((item, index) => (index === 0 ? item : separator(index) + item)).join('')}}`;
}
