import { isInlineKey } from '../../../common/file-keys.ts';
import type { Table } from '../../catalog/table.ts';
import type { TableFiles } from '../../catalog/table-files.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Variables } from '../../state/session/variables.ts';

/** After this many with no pause, a table's writes are taken for a stream, whose files compaction will soon merge. */
const STREAM_WRITES = 32;
/** With more, compaction is not keeping up or the store is away, and the catalog must not take its place. */
const MAX_LIVE_FILES = 2048;
const COUNT_EVERY_GROUPS = 128;

/** Decides which groups' files are kept in the catalog. Only compaction takes them out again. */
export class InlinePolicy {
  readonly #tableFiles: Pick<TableFiles, 'snapshot'>;
  readonly #backlogOf = memoize((_: Table) => ({ groups: 0, files: 0 }));

  constructor(tableFiles: Pick<TableFiles, 'snapshot'>) {
    this.#tableFiles = tableFiles;
  }

  /** The largest such file of a group, whose lane has taken this many writes with no pause. */
  maxBytesFor(table: Table, writes: number, globals: Variables): number {
    const isLeftAlone = table.properties.disable_auto_compaction?.toLowerCase() === 'true';
    if (writes < STREAM_WRITES || isLeftAlone || globals.get('disable_auto_compaction')) return 0;
    const backlog = this.#backlogOf(table);
    if (backlog.groups++ % COUNT_EVERY_GROUPS === 0) {
      const count = async (): Promise<void> => {
        const { files } = await this.#tableFiles.snapshot(table);
        backlog.files = files.reduce((sum, { key }) => sum + Number(isInlineKey(key)), 0);
      };
      // If the catalog is away, the group will find that out itself.
      count().catch(() => {});
    }
    return backlog.files < MAX_LIVE_FILES ? globals.get('group_commit_inline_bytes') : 0;
  }
}
