import { messageOf } from '../../../common/errors.ts';
import type { Field, IcebergType } from '../../../common/iceberg/metadata.ts';
import type { TableVersion } from '../../../common/iceberg/table-version.ts';
import { fromIcebergType } from '../../../common/iceberg/types.ts';
import { simpleType, type Type } from '../../../common/types.ts';
import type { IcebergField } from '../../../generated/table.ts';
import type { SourceColumn } from '../../sql/table-source.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';

type Member = Pick<Field, 'id' | 'name' | 'type' | 'initial-default'>;

/** Iceberg's JSON gives a default of these as we would read it. */
const PLAIN_DEFAULT = /^(boolean|int|long|float|double|decimal.*|date|timestamp|string|uuid)$/;

function membersOf(type: IcebergType): Member[] {
  if (typeof type === 'string') return [];
  if (type.type === 'struct') return type.fields;
  if (type.type === 'list') return [{ id: type['element-id'], name: '', type: type.element }];
  return [
    { id: type['key-id'], name: '', type: type.key },
    { id: type['value-id'], name: '', type: type.value },
  ];
}

const withDescendants = (field: Member): Member[] => [field, ...membersOf(field.type).flatMap(withDescendants)];
const hasDefault = (field: Member): boolean => (field['initial-default'] ?? null) !== null;

export const hasInstants = (fields: readonly Field[]): boolean =>
  fields.flatMap(withDescendants).some(({ type }) => type === 'timestamptz');

function identityOf({ id, name, type }: Member, mappedNames: TableVersion['mappedNames']): IcebergField {
  const members = membersOf(type).map((member) => identityOf(member, mappedNames));
  return {
    id,
    name,
    mappedNames: mappedNames?.[id] ?? [],
    isInstant: type === 'timestamptz',
    isUuid: type === 'uuid',
    members,
  };
}

/** Throws the reason why it cannot be read. */
function readingOf(field: Field): { type: Type; missing?: string } {
  const [, ...inner] = withDescendants(field);
  const type = fromIcebergType(field.type);
  if (!type) {
    const unknown = [field, ...inner].find((each) => typeof each.type === 'string' && !fromIcebergType(each.type));
    throw new Error(`Iceberg's type ${unknown?.type} is not supported`);
  }
  if (inner.some(hasDefault)) throw new Error('a default for a field of a STRUCT is not supported');
  if (!hasDefault(field)) return { type };
  const missing = `${field['initial-default']}`;
  if (PLAIN_DEFAULT.test(`${field.type}`) && valueFromText(missing, type) !== null) return { type, missing };
  throw new Error('its default is not supported');
}

export function columnOf(field: Field, mappedNames: TableVersion['mappedNames']): SourceColumn {
  // With no name of its own, it keeps its cached chunks when it is renamed.
  const iceberg = identityOf({ ...field, name: '' }, mappedNames);
  const column = { name: field.name, fieldId: field.id, nullable: !field.required, iceberg };
  try {
    return { ...column, ...readingOf(field) };
  } catch (error) {
    return { ...column, type: simpleType('STRING'), unreadable: messageOf(error) };
  }
}
