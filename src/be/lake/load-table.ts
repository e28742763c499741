/** Picks from a table's metadata the little that one snapshot needs, so that the FE never parses the rest. */
import { z } from 'zod';
import { BulkheadError, invalid } from '../../common/errors.ts';
import type { Field, IcebergType, PartitionSpec } from '../../common/iceberg/metadata.ts';
import type { TableVersion } from '../../common/iceberg/table-version.ts';
import { MAX_LISTED_VERSIONS, MAX_SELECT_COLUMNS } from '../../common/limits.ts';
import type { LoadedTable, LoadTableRequest } from '../../generated/lake.ts';
import { pathPart } from './list-names.ts';
import type { RestClient, Settings } from './rest-client.ts';

const NEWEST_FORMAT = 3;
const FIRST_PARTITION_FIELD_ID = 1000;
const STORAGE_SETTINGS =
  /^(s3\.(endpoint|region|access-key-id|secret-access-key|session-token|path-style-access)|client\.region)$/;
const SUMMARY_FIGURES = /^(operation|(added|deleted|total)-records|(added|total)-(position|equality)-deletes)$/;

const ID = z.int32().nonnegative();
const SNAPSHOT_ID = z.union([z.number(), z.string()]).transform(String);
const TYPE: z.ZodType<IcebergType> = z.lazy(() =>
  z.union([
    z.string(),
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('struct'), fields: z.array(FIELD) }),
      z.object({ type: z.literal('list'), 'element-id': ID, element: TYPE, 'element-required': z.boolean() }),
      z.object({
        type: z.literal('map'),
        'key-id': ID,
        key: TYPE,
        'value-id': ID,
        value: TYPE,
        'value-required': z.boolean(),
      }),
    ]),
  ]),
);
const FIELD: z.ZodType<Field> = z.object({
  id: ID,
  name: z.string(),
  required: z.boolean(),
  type: TYPE,
  doc: z
    .string()
    .nullish()
    .transform((doc) => doc ?? undefined)
    .optional(),
  'initial-default': z.unknown().optional(),
});
const SCHEMA = z.object({ 'schema-id': ID.optional(), fields: z.array(FIELD) });
const SPEC_FIELDS = z.array(
  z.object({ 'source-id': ID.default(0), 'field-id': ID.optional(), name: z.string(), transform: z.string() }),
);
const SNAPSHOT = z.object({
  'snapshot-id': SNAPSHOT_ID,
  'timestamp-ms': z.number(),
  'manifest-list': z.string().nullish(),
  'schema-id': ID.nullish(),
  summary: z.record(z.string(), z.unknown()).nullish(),
});
/** `schema` and `partition-spec` are format 1's. */
const METADATA = z.object({
  'format-version': z.number(),
  'table-uuid': z.string().nullish(),
  location: z.string(),
  schema: SCHEMA.nullish(),
  schemas: z.array(SCHEMA).nullish(),
  'current-schema-id': ID.nullish(),
  'partition-spec': SPEC_FIELDS.nullish(),
  'partition-specs': z.array(z.object({ 'spec-id': ID, fields: SPEC_FIELDS })).nullish(),
  properties: z.record(z.string(), z.unknown()).nullish(),
  'current-snapshot-id': SNAPSHOT_ID.nullish(),
  snapshots: z.array(SNAPSHOT).nullish(),
  'snapshot-log': z.array(z.object({ 'snapshot-id': SNAPSHOT_ID, 'timestamp-ms': z.number() })).nullish(),
  refs: z.record(z.string(), z.object({ 'snapshot-id': SNAPSHOT_ID, type: z.string() })).nullish(),
});
const SETTINGS = z.record(z.string(), z.unknown());
const REPLY = z.object({
  metadata: METADATA,
  config: SETTINGS.nullish(),
  'storage-credentials': z.array(z.object({ prefix: z.string(), config: SETTINGS })).nullish(),
});
interface MappedField {
  'field-id'?: number | null;
  names: string[];
  fields?: MappedField[] | null;
}
const MAPPING: z.ZodType<MappedField[]> = z.lazy(() =>
  z.array(z.object({ 'field-id': ID.nullish(), names: z.array(z.string()), fields: MAPPING.nullish() })),
);

type Metadata = z.infer<typeof METADATA>;
type Snapshot = z.infer<typeof SNAPSHOT>;

function parsed<T>(shape: z.ZodType<T>, read: () => unknown, what: string): T {
  try {
    return shape.parse(read());
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join('.')}: ${issue.message}` : 'it is no JSON, or nests too deeply';
    throw new BulkheadError('BAD_DATA', `Cannot read ${what} (${cause})`);
  }
}

/** As in Spark and Trino, a branch has today's columns, and anything else those that it was written with. */
function choose(
  metadata: Metadata,
  { version, timeMs }: LoadTableRequest,
  name: string,
): [Snapshot | undefined, isPast: boolean] {
  const find = (id: string | undefined, problem: string): Snapshot => {
    const snapshot = metadata.snapshots?.find((each) => each['snapshot-id'] === id);
    if (snapshot) return snapshot;
    throw invalid(`'${name}' ${problem}; SHOW HISTORY lists those that can be read`);
  };
  if (version !== undefined) {
    const ref = Object.hasOwn(metadata.refs ?? {}, version) ? metadata.refs?.[version] : undefined;
    return [
      find(ref?.['snapshot-id'] ?? version, `has no snapshot, branch or tag '${version}'`),
      ref?.type !== 'branch',
    ];
  }
  if (timeMs !== undefined) {
    const entry = metadata['snapshot-log']?.findLast((each) => each['timestamp-ms'] <= timeMs);
    return [find(entry?.['snapshot-id'], 'has no snapshot from that time'), true];
  }
  const current = metadata['current-snapshot-id'] ?? '-1';
  return [current === '-1' ? undefined : find(current, `lacks its current snapshot ${current}`), false];
}

function specsOf(metadata: Metadata): PartitionSpec[] {
  const specs = metadata['partition-specs'] ?? [{ 'spec-id': 0, fields: metadata['partition-spec'] ?? [] }];
  return specs.map((spec) => ({
    ...spec,
    fields: spec.fields.map((field, at) => ({
      ...field,
      'field-id': field['field-id'] ?? FIRST_PARTITION_FIELD_ID + at,
    })),
  }));
}

function mappedNamesOf({ properties }: Metadata, name: string): TableVersion['mappedNames'] {
  const text = properties?.['schema.name-mapping.default'];
  if (typeof text !== 'string') return undefined;
  const flat = (fields: MappedField[]): MappedField[] =>
    fields.flatMap((field) => [field, ...flat(field.fields ?? [])]);
  const fields = flat(parsed(MAPPING, () => JSON.parse(text), `the name mapping of '${name}'`));
  return Object.fromEntries(fields.map((field) => [field['field-id'], field.names]));
}

function versionOf(metadata: Metadata, request: LoadTableRequest, name: string): TableVersion {
  const refuse = (what: string): BulkheadError =>
    new BulkheadError('NOT_SUPPORTED', `'${name}' cannot be read: ${what}`);
  const [snapshot, isPast] = choose(metadata, request, name);
  if (snapshot && !snapshot['manifest-list']) throw refuse('its snapshot has no manifest list');
  const schemas = metadata.schemas ?? [];
  const schemaId = (isPast ? snapshot?.['schema-id'] : undefined) ?? metadata['current-schema-id'];
  const schema = schemas.length > 0 ? schemas.find((each) => each['schema-id'] === schemaId) : metadata.schema;
  if (!schema) throw refuse(`its metadata lacks the schema ${schemaId}`);
  if (schema.fields.length > MAX_SELECT_COLUMNS) throw refuse(`it has more than ${MAX_SELECT_COLUMNS} columns`);
  const former = new Map(schemas.flatMap(({ fields }) => fields.map((field) => [field.id, field])));
  for (const { id } of schema.fields) former.delete(id);
  return {
    uuid: metadata['table-uuid'] ?? '',
    manifestList: snapshot?.['manifest-list'] ?? undefined,
    fields: schema.fields,
    formerFields: [...former.values()].filter(({ type }) => typeof type === 'string'),
    specs: specsOf(metadata),
    mappedNames: mappedNamesOf(metadata, name),
  };
}

function picked(settings: Record<string, unknown>, names: RegExp): Settings {
  const entries = Object.entries(settings).filter(([name, value]) => names.test(name) && value !== null);
  return Object.fromEntries(entries.map(([name, value]) => [name, `${value}`]));
}

function historyOf({ snapshots }: Metadata): LoadedTable['history'] {
  return (snapshots ?? [])
    .toSorted((left, right) => left['timestamp-ms'] - right['timestamp-ms'])
    .slice(-MAX_LISTED_VERSIONS)
    .reverse()
    .map((each) => ({
      id: each['snapshot-id'],
      timeMs: each['timestamp-ms'],
      summary: picked(each.summary ?? {}, SUMMARY_FIGURES),
    }));
}

export async function loadTable(client: RestClient, request: LoadTableRequest): Promise<LoadedTable> {
  const { catalog, namespace, table, version, timeMs, withHistory } = request;
  const name = [catalog?.name, ...namespace, table].join('.');
  const snapshots = withHistory || version !== undefined || timeMs !== undefined ? 'all' : 'refs';
  const path = `namespaces/${pathPart(...namespace)}/tables/${pathPart(table)}?snapshots=${snapshots}`;
  const { body, settings } = await client.get(path, ['UNKNOWN_TABLE', `Table '${name}' does not exist`]);
  const format = Object(body.metadata)['format-version'];
  if (format > NEWEST_FORMAT) {
    throw new BulkheadError('NOT_SUPPORTED', `'${name}' cannot be read: it has Iceberg's format ${format}`);
  }
  const { metadata, config, 'storage-credentials': keys } = parsed(REPLY, () => body, `the metadata of '${name}'`);
  const [nearest] = (keys ?? [])
    .filter(({ prefix }) => `${metadata.location}/`.startsWith(prefix))
    .sort((left, right) => right.prefix.length - left.prefix.length);
  return {
    version: JSON.stringify(versionOf(metadata, request, name)),
    storage: picked({ ...settings, ...config, ...nearest?.config }, STORAGE_SETTINGS),
    history: withHistory ? historyOf(metadata) : [],
  };
}
