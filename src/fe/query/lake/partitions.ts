import { BulkheadError } from '../../../common/errors.ts';
import type { TableVersion, WrittenPartition } from '../../../common/iceberg/table-version.ts';
import { toLiteral, type Value } from '../../../common/types.ts';
import type { LakeFile } from '../../../generated/lake.ts';
import type { Constants } from '../../../generated/table.ts';
import { bucketing, keepsNulls, partitionValue } from './transforms.ts';

export interface PartitionField {
  /** The field id of the column that it is made from. */
  sourceId: number;
  transform: string;
  bucketOf: ReturnType<typeof bucketing>;
  value: Value;
}

export interface Partition {
  /** The same for equal values of one spec, and only for those. */
  number: number;
  /** Its spec does not partition, so its equality deletes reach every file. */
  isGlobal: boolean;
  /** Those whose transforms are known. */
  fields: PartitionField[];
}

/** A file that came from Hive lacks the columns that its folders named. */
export function constantsOf(
  { fields }: Partition,
  asRead = (value: Value, _fieldId: number) => value,
): Constants | undefined {
  const values = fields
    .filter(({ transform }) => transform === 'identity')
    .map(({ sourceId, value }) => ({ fieldId: sourceId, value: toLiteral(asRead(value, sourceId)) }));
  return values.length > 0 ? { values } : undefined;
}

/** The partitions of one snapshot's files. */
export class Partitions {
  readonly #specs;
  readonly #byText = new Map<string, Partition>();
  readonly #byValues = new Map<string, Partition>();

  /** `types` are those of the primitive columns, by field id. */
  constructor({ specs }: TableVersion, types: ReadonlyMap<number, string>) {
    this.#specs = new Map(
      specs.map((spec) => {
        const fields = spec.fields.map(({ 'source-id': sourceId, 'field-id': id, transform }) => {
          const type = types.get(sourceId) ?? '';
          return { name: `p${id}`, sourceId, transform, type, bucketOf: bucketing(transform, type) };
        });
        return [spec['spec-id'], fields.filter(({ transform }) => transform !== 'void')];
      }),
    );
  }

  of({ specId, partition: text, path }: LakeFile): Partition {
    const known = this.#byText.get(specId + text);
    if (known) return known;
    const spec = this.#specs.get(specId);
    const written: WrittenPartition = JSON.parse(text);
    if (!spec?.every(({ name }) => name in written)) {
      throw new BulkheadError(
        'BAD_DATA',
        `The partition of ${path} does not match its table's partition spec ${specId}`,
      );
    }
    const fields = spec.map(({ name, sourceId, transform, type, bucketOf }) => {
      return { sourceId, transform, bucketOf, value: partitionValue(written[name] ?? null, transform, type) };
    });
    // A decimal that has gained digits is written in more bytes.
    const values = specId + JSON.stringify(fields.map(({ value }) => (typeof value === 'object' ? value : `${value}`)));
    const partition = this.#byValues.get(values) ?? {
      number: this.#byValues.size,
      isGlobal: spec.length === 0,
      fields: fields.filter(({ transform }) => keepsNulls(transform)),
    };
    this.#byValues.set(values, partition);
    this.#byText.set(specId + text, partition);
    return partition;
  }
}
