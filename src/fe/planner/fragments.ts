/** Writes a placed query as the fragments that its root BE is sent. */

import type { Type } from '../../common/types.ts';
import type { FileSink } from '../../generated/export.ts';
import { Fragment } from '../../generated/fragment.ts';
import type { TableColumn, TableInput } from '../../generated/table.ts';
import type { Relation } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { outputColumns } from '../sql/tree.ts';
import { type ScanResolver, writeNodes } from './nodes/write.ts';
import type { PlacedQuery } from './placement/place.ts';
import type { Share } from './placement/shares.ts';
import { type Split, splitsOf } from './splits.ts';
import { dataObjects, tableColumn } from './table-input.ts';

/** The fields that all of a query's fragments have in common. */
export type FragmentHeader = Pick<Fragment, 'queryId' | 'workloadGroup'> &
  Partial<Pick<Fragment, 'memoryLimitBytes' | 'spill' | 'profile'>> &
  Partial<Pick<TableInput, 'disableFileCache' | 'frontendAddress'>>;

const BLANK = Fragment.create();

function resultTypes(root: Relation): Type[] {
  return outputColumns(root).map((column) => column.type);
}

/** A relation as a BE runs it, whatever splits its scans read. */
export interface WrittenPlan extends Pick<Fragment, 'nodes' | 'resultTypes'> {
  /** Each with the positions of the columns that are read. */
  tables: { source: TableSource; positions: number[] }[];
}

export function writePlan(root: Relation): WrittenPlan {
  const tables = new Map<TableSource, { index: number; positions: number[] }>();
  const resolve: ScanResolver = ({ source, positions }) => {
    const table = tables.get(source) ?? { index: tables.size, positions: [] };
    tables.set(source, table);
    const columns = positions.map((position) => {
      const known = table.positions.indexOf(position);
      return known >= 0 ? known : table.positions.push(position) - 1;
    });
    return { table: table.index, columns };
  };
  const { nodes } = writeNodes(root, resolve);
  return {
    nodes,
    resultTypes: resultTypes(root),
    tables: [...tables].map(([source, { positions }]) => ({ source, positions })),
  };
}

export function tableInput(
  source: TableSource,
  columns: TableColumn[],
  splits: readonly Split[],
  { disableFileCache = false, frontendAddress = '' }: FragmentHeader,
): TableInput {
  const { name, external } = source;
  return { name, columns, objects: dataObjects(splits, source), external, disableFileCache, frontendAddress };
}

export function fragmentOf(
  { nodes, resultTypes }: WrittenPlan,
  tables: TableInput[],
  header: FragmentHeader,
): Fragment {
  // A plain copy is many times quicker than one with changes.
  const fragment = { ...BLANK };
  fragment.queryId = header.queryId;
  fragment.workloadGroup = header.workloadGroup;
  fragment.memoryLimitBytes = header.memoryLimitBytes ?? 0;
  fragment.spill = header.spill ?? BLANK.spill;
  fragment.profile = header.profile ?? BLANK.profile;
  fragment.nodes = nodes;
  fragment.resultTypes = resultTypes;
  fragment.tables = tables;
  fragment.output = 'BLOCKS';
  return fragment;
}

/** Does once what is the same for every BE, and returns what makes each one's fragment. */
function compile(root: Relation, header: FragmentHeader, divided?: TableSource): (share: Share) => Fragment {
  const written = writePlan(root);
  const inputs = written.tables.map(({ source, positions }) => {
    const columns = positions.map((position) => tableColumn(source, position));
    return tableInput(source, columns, source === divided ? [] : splitsOf(source).splits, header);
  });
  const dividedIndex = written.tables.findIndex(({ source }) => source === divided);
  return ({ splits }) => {
    const own = inputs.map((input, at) =>
      at === dividedIndex ? { ...input, objects: dataObjects(splits, divided) } : input,
    );
    return fragmentOf(written, own, header);
  };
}

/** The root's fragment, which holds the others. The caller chooses its output, which may be `fileSink`. */
export function rootFragment(placed: PlacedQuery, header: FragmentHeader, fileSink?: FileSink): Fragment {
  const { root, own, others, senders, divided, isSpread } = placed;
  const exchanges = senders.map((sender) => {
    const fragmentFor = compile(sender, header, divided);
    return {
      types: resultTypes(sender),
      senders: others.map((share, index) => {
        const fragment = fragmentFor(share);
        // It then sends no rows, and the root only waits for its end.
        if (isSpread && fileSink) fragment.fileSink = { ...fileSink, share: index + 1 };
        return { address: share.backend.address, fragment };
      }),
    };
  });
  return { ...compile(root, header, divided)(own), exchanges };
}
