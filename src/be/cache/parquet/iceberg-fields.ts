/** Shows a file's column as an Iceberg table has it now, so that the rest can go by names and types. */

import { numberIn } from '../../../common/thrift.ts';
import { fieldNames, memberTypes, type Type, type TypeKind, typeName } from '../../../common/types.ts';
import type { IcebergField } from '../../../generated/table.ts';
import { ELEMENT, type FileColumn, STRING, UUID } from './schema.ts';

const UUID_BYTES = 16;
/** What a column of each kind may have been when a file was written, in an Iceberg table or before it became one. */
const PROMOTED_FROM: Partial<Record<TypeKind, TypeKind[]>> = {
  INT: ['TINYINT', 'SMALLINT', 'BIGINT'],
  BIGINT: ['TINYINT', 'SMALLINT', 'INT', 'LARGEINT'],
  DOUBLE: ['FLOAT'],
  DATETIME: ['DATE'],
};

/** By id, or by the table's name mapping where the file has none. */
export function findField(columns: readonly FileColumn[], { id, mappedNames }: IcebergField): FileColumn | undefined {
  return columns.find(({ fieldId, name }) => (fieldId === undefined ? mappedNames.includes(name) : fieldId === id));
}

function leafAs(column: FileColumn, field: IcebergField, type: Type): FileColumn {
  const { kind, scale } = column.type;
  // Without its id it is widened exactly, and not by way of its text, as our own columns are.
  const own = { ...column, fieldId: undefined, isInstant: field.isInstant };
  if (kind === 'BINARY' && type.kind === 'STRING') {
    const isUuid = field.isUuid && numberIn(column.element, ELEMENT.typeLength) === UUID_BYTES;
    return { ...own, ...(isUuid ? UUID : STRING) };
  }
  if (kind === 'STRING' && type.kind === 'BINARY') return { ...own, type, annotations: {} };
  if (kind === 'BIGINT' && type.kind === 'TIME') return own;
  const fits =
    kind === type.kind ? kind !== 'DECIMAL' || scale === type.scale : PROMOTED_FROM[type.kind]?.includes(kind);
  return fits ? own : { ...own, unreadable: `it is ${typeName(column.type)} where the table has ${typeName(type)}` };
}

/** `type` may be a STRUCT with only some of the field's members. */
export function asField(column: FileColumn, field: IcebergField, type: Type): FileColumn {
  const { members: stored } = column;
  if (column.unreadable) return column;
  if (!stored || column.type.kind !== type.kind) return leafAs(column, field, type);
  const [names, types] = [fieldNames(type), memberTypes(type)];
  const members = stored.map((member, place) => {
    if (type.kind !== 'STRUCT') return asField(member, field.members[place] as IcebergField, types[place] as Type);
    const own = field.members.find((each) => findField([member], each));
    const index = own ? names.indexOf(own.name) : -1;
    // No field has an empty name, so one that has been dropped is never taken for its namesake.
    return own && index >= 0
      ? { ...asField(member, own, types[index] as Type), name: own.name }
      : { ...member, name: '' };
  });
  return { ...column, members, unreadable: members.find((member) => member.unreadable)?.unreadable ?? '' };
}
