/** Writes a materialized view's rows. Each commit replaces some partitions, and records what they have seen. */
import { slices } from '../../../common/lists.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import type { Change } from '../../catalog/change.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { type Layout, type NewPartition, unknownPartition } from '../../catalog/partitions/layout.ts';
import { rangeName } from '../../catalog/partitions/mirror.ts';
import { freeName } from '../../catalog/partitions/names.ts';
import { changeOfLayout, refOf } from '../../catalog/partitions/placement.ts';
import { before, encodeRanges, type KeyRange, overlap } from '../../catalog/partitions/ranges.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import { recordViewParts } from '../../catalog/row-changes.ts';
import { recordSources } from '../../catalog/seals.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import type { RunOutcome, RunRequest } from '../../jobs/tasks/runs.ts';
import type { Spec } from '../../jobs/tasks/spec.ts';
import { type Scan, withScans } from '../../planner/lineage.ts';
import { refuse } from '../../sql/refuse.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import { changeOf } from '../../write/commit.ts';
import { nothingWritten, rowsOfQuery } from '../../write/write-rows.ts';
import type { StatementContext } from '../context.ts';
import { batchSizeOf } from './view-properties.ts';
import { type Part, type Survey, sourcesOf, surveyView } from './view-survey.ts';

const NAMES_IN_HISTORY = 100;

type NamedPart = Part & NewPartition;

/** Throws unless both are values of the view's partition column. */
export function rangeBetween(view: Table, texts: [string, string]): KeyRange {
  const [column] = schemeOf(view).columns;
  const [from = null, to = null] = column ? texts.map((text) => valueFromText(text, column.type)) : [];
  if (from === null || to === null) refuse('PARTITION START and END with anything but values of the partition column');
  return { from: before(from), to: before(to) };
}

/** A partition keeps its name. A new one takes its base partition's, if it holds just the same values. */
function named(view: Table, parts: readonly Part[], layout: Layout): NamedPart[] {
  const [column] = schemeOf(view).columns;
  const existing = new Map(layout.all.map((partition) => [refOf(partition).partitionRanges, partition.name]));
  const kept = parts.map(({ ranges }) => existing.get(encodeRanges(ranges)));
  const taken = new Set(kept.map((name) => name?.toLowerCase()));
  return parts.map((part, at) => {
    const { ranges, members } = part;
    const same = () => members.find(({ partition }) => refOf(partition).partitionRanges === encodeRanges(ranges));
    const wanted = (): string => same()?.partition.name ?? rangeName(ranges[0] as KeyRange, column as TableColumn);
    const name = column ? (kept[at] ?? freeName(wanted(), ranges, (one) => taken.has(one.toLowerCase()))) : view.name;
    taken.add(name.toLowerCase());
    return { ...part, name, kind: 'listed' };
  });
}

function chooser(view: Table, parts: readonly NamedPart[], { partitions, between }: RunRequest) {
  const known = new Set(parts.map(({ name }) => name.toLowerCase()));
  const unknown = partitions?.find((name) => !known.has(name.toLowerCase()));
  if (unknown !== undefined) throw unknownPartition(view, unknown);
  const names = partitions && new Set(partitions.map((name) => name.toLowerCase()));
  const wanted = between && rangeBetween(view, between);
  return ({ name, ranges }: NamedPart): boolean =>
    (names?.has(name.toLowerCase()) ?? true) && (!wanted || ranges.some((range) => overlap(range, wanted)));
}

/** The query, reading only the base partitions that bear on these parts. */
function queryFor({ query, followers, inventory }: Survey, parts: readonly Part[]) {
  const members = parts.flatMap((part) => part.members);
  const narrowed = followers.map(({ scan, snapshot }): [Scan, Scan] => {
    const own = members.filter((member) => member.scan === scan);
    const files = own.flatMap(({ partition }) => snapshot.shelves.of(partition.id).files);
    return [scan, { ...scan, source: { ...snapshot, files } }];
  });
  return { ...query, root: withScans(query.root, new Map(narrowed), inventory) };
}

/** Gives the number of rows. The partitions of `droppedIds` go in the same commit. */
async function refreshParts(
  view: Table,
  survey: Survey,
  parts: readonly NamedPart[],
  droppedIds: readonly number[],
  context: StatementContext,
): Promise<number> {
  const { tableFiles, writer, committer } = context.services;
  const rows = rowsOfQuery(queryFor(survey, parts), view.columns);
  let replacing: Pick<Change, 'clears' | 'partitionEdit'> = { clears: true };
  if (view.partitioning) {
    const layout = await tableFiles.layout(view);
    const dropped = new Set(droppedIds);
    const present = (part: NamedPart) => [layout.named(part.name)].find((one) => one && !dropped.has(one.id));
    const added = parts.filter((part) => !present(part)).map(({ name, ranges, kind }) => ({ name, ranges, kind }));
    rows.newLayout = edited(layout, { removed: droppedIds.map((id) => ({ id })), added });
    rows.partitions = { names: parts.map(({ name }) => name), isTemporary: false };
    const { partitionEdit, clears } = changeOfLayout(view, '', layout, rows.newLayout, dropped);
    replacing = {
      clears: [...(clears || []), ...parts.flatMap((part) => present(part) ?? []).map(refOf)],
      partitionEdit: added.length + dropped.size > 0 ? partitionEdit : undefined,
    };
  }
  const written = parts.length > 0 ? await writer.writeRows(view, rows, context) : nothingWritten();
  const seen = { refreshed: parts.map(({ key }) => key), forgotten: survey.obsolete, revision: survey.revision };
  const alongside = async (tx: CatalogTransaction): Promise<void> => {
    await recordViewParts(tx, view.id, seen);
    await recordSources(tx, view.id, sourcesOf(survey));
  };
  await committer.commit([{ ...changeOf(view, 'REFRESH', written), ...replacing }], context, { alongside });
  return written.loadedRows;
}

export async function refreshView(
  view: Table,
  spec: Spec,
  request: RunRequest,
  context: StatementContext,
): Promise<RunOutcome> {
  const survey = await surveyView(view, spec, context);
  const layout = await context.services.tableFiles.layout(view);
  const parts = named(view, survey.parts, layout);
  const wantedRanges = new Set<string | undefined>(parts.map(({ ranges }) => encodeRanges(ranges)));
  const dropped = new Set(layout.all.filter((partition) => !wantedRanges.has(refOf(partition).partitionRanges)));
  // These take over rows of a partition that goes, so they must arrive as it does.
  const isHeir = ({ ranges }: Part): boolean =>
    ranges.some((range) => [layout.regular.overlapping(range)].some((old) => old && dropped.has(old)));
  const isChosen = chooser(view, parts, request);
  const isForced = request.isForced || spec.view?.isComplete || survey.isUntracked;
  const heirs = parts.filter(isHeir);
  const others = parts.filter((part) => !isHeir(part) && isChosen(part) && (isForced || part.isStale));
  const size = batchSizeOf(spec.properties);
  const first = [...heirs, ...others.slice(0, Math.max(size - heirs.length, 0))];
  const refreshed = [...heirs, ...others];
  if (refreshed.length + dropped.size + survey.obsolete.length === 0) return { rows: 0, mode: 'NOT_REFRESH' };

  const droppedIds = [...dropped].map(({ id }) => id);
  let rows = await refreshParts(view, survey, first, droppedIds, context);
  for (const batch of slices(refreshed.slice(first.length), size)) {
    rows += await refreshParts(view, { ...survey, obsolete: [] }, batch, [], context);
  }
  const partitions = refreshed.slice(0, NAMES_IN_HISTORY).map(({ name }) => name);
  return { rows, mode: refreshed.length === parts.length ? 'COMPLETE' : 'PARTIAL', partitions };
}
