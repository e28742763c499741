/** The kernels within the FE, for constants and for small queries that read no stored table. */

import { addon } from '../../common/addon.ts';
import { release } from '../../common/release.ts';
import { keepingTurns } from '../../common/take-turns.ts';
import type { Value } from '../../common/types.ts';
import { FairSlots } from '../../common/workload/fair-slots.ts';
import { Fragment, type Rows } from '../../generated/fragment.ts';
import { TableInput } from '../../generated/table.ts';
import { type ScanResolver, writeNodes } from '../planner/nodes/write.ts';
import { tableColumn } from '../planner/table-input.ts';
import type { Relation } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { outputColumns } from '../sql/tree.ts';

/** The FE is shared by all tenants and their memory limits do not reach it, so anything beyond these is left to a BE. */
const LIMITS = { timeMs: 500, memoryBytes: 128 * 1024 * 1024, values: 200_000, stringBytes: 16 * 1024 * 1024 };

interface Functions {
  runLocally(fragment: Fragment, limits: typeof LIMITS): Promise<Value[][] | undefined>;
  answerLocally(fragment: Fragment, limits: typeof LIMITS): Promise<Rows[] | undefined>;
}

const BLANK = Fragment.create();
/** Each run takes one of Node's four pool threads. */
const slots = new FairSlots(3);

function fragmentOf(root: Relation, resolve?: ScanResolver): Fragment {
  return { ...BLANK, nodes: writeNodes(root, resolve).nodes, resultTypes: outputColumns(root).map(({ type }) => type) };
}

async function inSlot<T>(signal: AbortSignal, run: (engine: Functions) => Promise<T>): Promise<T> {
  const result = await keepingTurns((party) =>
    slots.run(party, () => {
      signal.throwIfAborted();
      return run(addon());
    }),
  );
  signal.throwIfAborted();
  return result;
}

/** The rows, or undefined when they need more time or memory than the FE gives. */
export function runLocally(root: Relation, signal: AbortSignal): Promise<Value[][] | undefined> {
  const fragment = fragmentOf(root);
  return inSlot(signal, (engine) => engine.runLocally(fragment, LIMITS));
}

/** The same as packets. `contentsOf` gives a copy of the text of each table that it scans, which is freed. */
export function encodeLocally(
  root: Relation,
  contentsOf: (source: TableSource) => Buffer,
  delivery: Partial<Pick<Fragment, 'output' | 'firstSequenceId'>>,
  signal: AbortSignal,
): Promise<Rows[] | undefined> {
  const tables: (TableInput & { rows: number })[] = [];
  const resolve: ScanResolver = ({ source, positions }) => {
    const table = {
      ...TableInput.create({ name: source.name }),
      columns: positions.map((position) => tableColumn(source, position)),
      external: source.external && { ...source.external, contents: contentsOf(source) },
      rows: source.files[0]?.rowGroups[0]?.rowCount ?? 0,
    };
    return { table: tables.push(table) - 1, columns: positions.map((_, index) => index) };
  };
  const fragment = { ...fragmentOf(root, resolve), ...delivery, tables };
  const texts = tables.flatMap(({ external }) => external?.contents ?? []);
  return inSlot(signal, (engine) => engine.answerLocally(fragment, LIMITS)).finally(() => release(texts));
}
