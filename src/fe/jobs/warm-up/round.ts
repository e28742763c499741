import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { showSize } from '../../../common/show-size.ts';
import type { Table } from '../../catalog/table.ts';
import type { DataFile } from '../../sql/table-source.ts';
import type { Shared } from '../../state/shared.ts';
import { JobObsoleteError } from '../runner.ts';
import { assign, type Errand, type Wish } from './assignment.ts';
import type { CacheSurvey, FileSelection } from './wishes.ts';

/** What a job was asked to do. */
export interface JobSpec {
  /** The id is what counts. The name is shown once the group is gone. */
  target: { id: number; name: string };
  source?: { id: number; name: string };
  /** Empty when there is a source. */
  tables: { id: number; database: string; name: string }[];
  /** Of outside catalogs. Their instants are cached as `timeZone` shows them. */
  outside?: { tables: { database: string; name: string }[]; timeZone: string };
  sync: { mode: 'once' } | { mode: 'periodic'; intervalSeconds: number } | { mode: 'event_driven' };
  /** Loads what fits, instead of failing. */
  force: boolean;
  /** What, besides its owner, chooses the workload group of its rounds. */
  caller?: { clientHost: string; workloadGroup: string };
}

export interface Round {
  errands: Errand[];
  /** Why the round cannot move everything. Empty when it can. */
  shortfall: string;
}

export function describeOverflow({ backend, wantedBytes }: Errand): string {
  const capacity = backend.report.cacheCapacityBytes;
  const needed = wantedBytes > capacity ? `about ${showSize(wantedBytes)}` : 'more';
  return `The cache size is not enough: backend ${backend.address} holds ${showSize(capacity)} and needs ${needed}`;
}

export function refuseShortfall(spec: JobSpec, shortfall: string): void {
  if (shortfall && !spec.force) throw new BulkheadError('LIMIT_EXCEEDED', `${shortfall}. FORCE loads what fits`);
}

type Uses = Pick<Shared, 'cluster' | 'databases' | 'tableFiles'> & { survey: CacheSurvey };

/** Works out one pass of a job: what it should move now, and whether that fits. */
export class RoundPlanner {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** `files` narrows a job that follows loads to the new ones. `outside` are those of its outside tables. */
  async planRound(
    spec: JobSpec,
    signal: AbortSignal,
    files?: FileSelection[],
    outside: FileSelection[] = [],
  ): Promise<Round> {
    const { cluster } = this.#uses;
    const target = this.#groupOf(spec.target);
    const source = spec.source && this.#groupOf(spec.source);
    const members = cluster.requireBackends(target);
    let wishes: Wish[];
    let truncated = false;
    if (source && !files) {
      const holders = cluster.requireBackends(source);
      ({ wishes, truncated } = await this.#uses.survey.heldChunks({ holders, members: holders }, signal));
    } else {
      const others = source ? [source] : cluster.groups.filter((group) => group !== target);
      const peerGroups = others.map((group) => cluster.liveBackends(group));
      wishes = this.#uses.survey.chunksOfFiles(
        [...(files ?? (await this.filesOf(spec, () => true))), ...outside],
        peerGroups,
      );
    }
    const errands = assign(wishes, members, members);
    const overfull = errands.find(({ backend, wantedBytes }) => wantedBytes > backend.report.cacheCapacityBytes);
    if (overfull) return { errands, shortfall: describeOverflow(overfull) };
    return { errands, shortfall: truncated ? 'The source holds more column chunks than one warm-up can list' : '' };
  }

  /** The files of the job's tables, or of all tables when it has a source. */
  async filesOf(spec: JobSpec, select: (file: DataFile) => boolean): Promise<FileSelection[]> {
    for (const group of [spec.target, spec.source ?? spec.target]) this.#groupOf(group);
    const selections: FileSelection[] = [];
    for (const table of this.#tablesOf(spec)) {
      const source = await this.#uses.tableFiles.snapshot(table);
      const files = source.files.filter(select);
      if (files.length > 0) selections.push({ source, files });
    }
    return selections;
  }

  #groupOf({ id, name }: ComputeGroup): ComputeGroup {
    const group = this.#uses.cluster.groups.find((candidate) => candidate.id === id);
    if (!group) throw new JobObsoleteError(`Compute group '${name}' was dropped`);
    return group;
  }

  #tablesOf(spec: JobSpec): Table[] {
    const tables = this.#uses.databases.allTables();
    if (spec.source) return tables;
    const named = tables.filter((table) => spec.tables.some(({ id }) => id === table.id));
    if (named.length === 0 && !spec.outside) throw new JobObsoleteError("The job's tables were dropped");
    return named;
  }
}
