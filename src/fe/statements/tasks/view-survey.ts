/** Compares a materialized view with its base tables, and says which of its parts are out of date. */

import { createHash } from 'node:crypto';
import { invalid } from '../../../common/errors.ts';
import { inTurns } from '../../../common/take-turns.ts';
import { sameType, type Type } from '../../../common/types.ts';
import { OneMoment } from '../../catalog/one-moment.ts';
import type { Partition } from '../../catalog/partitions/layout.ts';
import { boundsColumn, overlapping, roundedRange, valuesWithin } from '../../catalog/partitions/mirror.ts';
import { encodeRanges, HIGHEST, type KeyRange, LOWEST } from '../../catalog/partitions/ranges.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import { EVERY_PARTITION, rowChangesOf, viewPartsOf } from '../../catalog/row-changes.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import { isInformationSchema, type Table, type TableColumn, type ViewDefinition } from '../../catalog/table.ts';
import { hintsOf, type Spec } from '../../jobs/tasks/spec.ts';
import { type Inventory, inventoryOf, type Lineage, lineageOf, type Scan } from '../../planner/lineage.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { BindContext } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { isOutside } from '../../sql/catalog-names.ts';
import { queryOf, selectOf } from '../../sql/compose.ts';
import type { Restriction } from '../../sql/guard.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import { STRING } from '../../sql/typing/kinds.ts';
import type { StatementContext } from '../context.ts';
import { readPartitions } from '../partitions/read.ts';
import { resolvedView, tableReader } from '../query/read-table.ts';
import { isExcluded } from './view-properties.ts';

/** The view's query, on one moment of its tables. */
export interface Reading {
  query: BoundQuery;
  inventory: Inventory;
  /** The tables and views that it names. */
  tables: Table[];
  /** The policies that bind its owner, and the definers of its views. */
  restrictions: Restriction[];
  /** Whether it may give other rows with no commit to any of them. */
  isUntracked: boolean;
  /** The catalog's, at that moment. */
  revision: number;
}

/** A scan of a base table whose partitions say which of the view's a row bears on. */
export interface Follower extends Lineage {
  snapshot: Snapshot;
  /** Among the table's partition columns. */
  place: number;
}

/** A partition of the view, or the whole of one that has none. */
export interface Part {
  ranges: KeyRange[];
  /** Empty if any row of the base tables may bear on it. */
  members: { scan: Scan; snapshot: Snapshot; partition: Partition }[];
  /** Names its values, and all but the rows of what it is made from. */
  key: string;
  isStale: boolean;
}

export interface Survey extends Reading {
  followers: Follower[];
  parts: Part[];
  /** The keys of the parts that the view has and should not. */
  obsolete: string[];
  /** The catalog's revision at the last change of rows. */
  changedAt: number;
}

export const storedTypeOf = (type: Type): Type => (type.kind === 'TIME' || type.kind === 'NULL' ? STRING : type);

const snapshotOf = ({ source }: Scan): Snapshot | undefined => ('shelves' in source ? (source as Snapshot) : undefined);

/** False if it names partitions. A name can pass to other rows with no change to any. */
const readsAll = (scan: Scan): boolean => snapshotOf(scan)?.shelves.files === scan.source.files;

/** It reads its tables as its owner, whoever asks. */
export async function readView(view: Table, context: StatementContext): Promise<Reading> {
  const { catalog, databases, timeline } = context.services;
  const moment = new OneMoment(catalog, timeline);
  const readTable = tableReader(context, { snapshotOf: moment.snapshotOf, hasReader: false });
  const restrictions: Restriction[] = [];
  const tables = new Set<Table>();
  let readsTime = false;
  const names: BindContext = {
    ...expressionContext(context),
    get nowMs() {
      readsTime = true;
      return context.startedAtMs;
    },
    async table(database, name, definerId, ...rest) {
      if (definerId === undefined) return resolvedView(view, view.materialized as ViewDefinition);
      if (isInformationSchema(database)) throw invalid('A materialized view cannot read information_schema');
      const found = await readTable(database, name, definerId, ...rest);
      if (found.kind !== 'listing') restrictions.push(...(found.guard?.restrictions ?? []));
      if (isOutside(database)) return found;
      const table = databases.tableOrView(database, name);
      if (table.id === view.id) throw invalid('A materialized view cannot read itself');
      tables.add(table);
      return found;
    },
    readPartitions,
    tableFunction: (name) => Promise.reject(invalid(`A view cannot read ${name.toUpperCase()}()`)),
  };
  const from = { kind: 'table', table: { database: view.database, name: view.name }, alias: null } as const;
  const all = selectOf([{ kind: 'star', qualifier: [], except: [] }], { from, where: null });
  const query = await bindQuery(queryOf(all), names);
  const changed = view.columns.find(({ type }, at) => !sameType(type, storedTypeOf(query.outputs[at]?.type ?? type)));
  if (changed) throw invalid(`The query now gives '${changed.name}' another type; create the materialized view again`);
  const inventory = inventoryOf(query.root);
  const isUntracked = readsTime || inventory.isVolatile || !inventory.scans.every(readsAll);
  return { query, inventory, tables: [...tables], restrictions, isUntracked, revision: moment.revision };
}

/** By table, the field ids that it reads. A view's columns all count, as do those that a generated one may come from. */
export function sourcesOf({ tables, inventory }: Reading): Map<number, Set<number>> {
  const fieldsOf = ({ id, view, columns }: Table): Set<number> => {
    const scans = inventory.scans.filter((scan) => snapshotOf(scan)?.table.id === id);
    const ids = new Set(scans.flatMap(({ source, positions }) => positions.map((at) => source.columns[at]?.fieldId)));
    const read = columns.filter(({ fieldId }) => ids.has(fieldId));
    return new Set((view || read.some(({ generated }) => generated) ? columns : read).map(({ fieldId }) => fieldId));
  };
  return new Map(tables.map((table) => [table.id, fieldsOf(table)]));
}

/** Empty unless each row of the view takes its partition column from a partition column. */
export function followersOf(view: Table, { query, inventory }: Reading): Follower[] {
  const [term] = view.partitioning?.columns ?? [];
  const at = view.columns.findIndex(({ name }) => name === term?.name);
  const follow = (lineage: Lineage): Follower | undefined => {
    const snapshot = snapshotOf(lineage.scan);
    if (!snapshot || !readsAll(lineage.scan)) return undefined;
    const scheme = schemeOf(snapshot.table);
    const place = scheme.columns.findIndex(({ fieldId }) => fieldId === snapshot.columns[lineage.position]?.fieldId);
    const units = term?.unit ? [...lineage.units, term.unit] : lineage.units;
    return boundsColumn(scheme, place) ? { ...lineage, units, snapshot, place } : undefined;
  };
  const found = term && lineageOf(query.root, at, inventory, (lineage) => follow(lineage) !== undefined);
  return found?.map((lineage) => follow(lineage) as Follower) ?? [];
}

function shapeOf(view: Table, followers: readonly Follower[]): Pick<Part, 'ranges' | 'members'>[] {
  if (followers.length === 0) return [{ ranges: [{ from: LOWEST, to: HIGHEST }], members: [] }];
  const target = schemeOf(view).columns[0] as TableColumn;
  const members = followers.flatMap(({ scan, snapshot, place, units }) => {
    const scheme = schemeOf(snapshot.table);
    const image = (range: KeyRange): KeyRange =>
      roundedRange(valuesWithin(scheme, range, place), scheme.columns[place] as TableColumn, units, target);
    const { partitions } = snapshot.shelves.layout.regular;
    return partitions.map((partition) => ({ scan, snapshot, partition, ranges: partition.ranges.map(image) }));
  });
  return overlapping(members).map(({ ranges, items }) => ({ ranges, members: items }));
}

/** If any of this changes, the whole view is out of date. */
function basisOf({ inventory, tables, restrictions }: Reading, followers: readonly Follower[], spec: Spec): string {
  const scans = inventory.scans.map((scan) => {
    const table = snapshotOf(scan)?.table;
    const read = scan.positions.filter((_, at) => inventory.columnsRead.has(scan.columns[at]?.id ?? -1));
    return [
      table && [table.id, table.partitioning?.since, isExcluded(spec.properties, table)],
      followers.some((follower) => follower.scan === scan),
      read.map((position) => scan.source.columns[position]).map((column) => [column?.fieldId, column?.type]),
    ];
  });
  const settings = hintsOf(spec).filter(([name]) => /^(time_zone|group_concat_max_len)$/.test(name));
  const views = tables.flatMap(({ view, columns }) => (view ? [view.sql, columns.map(({ name }) => name)] : []));
  const text = JSON.stringify([
    scans,
    views,
    settings,
    ...restrictions.map((one) => ({ ...one, masks: [...one.masks] })),
  ]);
  return createHash('sha256').update(text).digest('base64');
}

export async function surveyView(view: Table, spec: Spec, context: StatementContext): Promise<Survey> {
  const reading = await readView(view, context);
  const all = followersOf(view, reading);
  // A loose file may have rows of any partition.
  const followers = all.some(({ snapshot }) => snapshot.shelves.loose.length > 0) ? [] : all;
  const snapshots = new Set(reading.inventory.scans.flatMap((scan) => snapshotOf(scan) ?? []));
  const changes = new Map<Snapshot | undefined, Map<number, number>>();
  const seen = await context.services.catalog.read(async (tx) => {
    for (const snapshot of snapshots) {
      if (!isExcluded(spec.properties, snapshot.table))
        changes.set(snapshot, await rowChangesOf(tx, snapshot.table.id));
    }
    return viewPartsOf(tx, view.id);
  });
  const lastChangeOf = (snapshot: Snapshot | undefined): number =>
    [...(changes.get(snapshot) ?? [])]
      .filter(([id]) => snapshot?.shelves.layout.withId(id)?.kind !== 'temporary')
      .reduce((last, [, revision]) => Math.max(last, revision), 0);
  const readWhole = reading.inventory.scans.filter((scan) => !followers.some((follower) => follower.scan === scan));
  const wholeChangedAt = Math.max(0, ...readWhole.map((scan) => lastChangeOf(snapshotOf(scan))));

  const basis = basisOf(reading, followers, spec);
  const parts: Part[] = [];
  for await (const { ranges, members } of inTurns(shapeOf(view, followers))) {
    const ids = members.map(({ snapshot, partition }) => `${snapshot.table.id}.${partition.id}`).sort();
    const key = createHash('sha256')
      .update(`${basis}${encodeRanges(ranges)}${ids}`)
      .digest('base64')
      .slice(0, 24);
    const changedAt = members.reduce((last, { snapshot, partition }) => {
      const own = changes.get(snapshot);
      return Math.max(last, own?.get(partition.id) ?? 0, own?.get(EVERY_PARTITION) ?? 0);
    }, wholeChangedAt);
    parts.push({ ranges, members, key, isStale: changedAt > (seen.get(key) ?? -1) });
    seen.delete(key);
  }
  return {
    ...reading,
    followers,
    parts,
    obsolete: [...seen.keys()],
    changedAt: Math.max(0, ...[...snapshots].map(lastChangeOf)),
  };
}

export const isBehind = ({ parts, obsolete }: Survey): boolean =>
  obsolete.length > 0 || parts.some(({ isStale }) => isStale);
