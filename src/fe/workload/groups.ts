/** Workload groups as the catalog holds them. */
import { BulkheadError } from '../../common/errors.ts';
import { canonicalGroupName, DEFAULT_LIMITS, NORMAL_GROUP, type WorkloadLimits } from '../../common/workload/model.ts';
import type { CatalogTransaction } from '../catalog/catalog.ts';
import type { ComputeGroup } from '../cluster/view.ts';

export const WORKLOAD_TOPIC = 'workload groups';

export interface WorkloadGroup {
  readonly id: number;
  readonly name: string;
  /** What statements have set; `limits` adds the defaults. */
  readonly given: Partial<WorkloadLimits>;
  readonly limits: WorkloadLimits;
}

export function makeGroup(id: number, name: string, given: Partial<WorkloadLimits>): WorkloadGroup {
  return { id, name, given, limits: { ...DEFAULT_LIMITS, ...given } };
}

/** `normal` shares the id of its compute group, so it exists as soon as that does. */
function defaultGroups(computeGroupId: number): Map<string, WorkloadGroup> {
  return new Map([[NORMAL_GROUP, makeGroup(computeGroupId, NORMAL_GROUP, {})]]);
}

/** Those of every compute group, at one moment. */
export class WorkloadGroups {
  readonly #stored = new Map<number, Map<string, WorkloadGroup>>();

  static async load(tx: CatalogTransaction): Promise<WorkloadGroups> {
    const loaded = new WorkloadGroups();
    for (const row of await tx.selectFrom('workload_groups').selectAll().orderBy('id').execute()) {
      const groups = loaded.#groupsIn(row.compute_group_id);
      loaded.#stored.set(
        row.compute_group_id,
        groups.set(row.name, makeGroup(row.id, row.name, JSON.parse(row.limits))),
      );
    }
    return loaded;
  }

  /** Oldest first. */
  in(computeGroup: ComputeGroup): WorkloadGroup[] {
    return [...this.#groupsIn(computeGroup.id).values()];
  }

  find(computeGroup: ComputeGroup, name: string): WorkloadGroup | undefined {
    return this.#groupsIn(computeGroup.id).get(canonicalGroupName(name));
  }

  require(computeGroup: ComputeGroup, name: string): WorkloadGroup {
    const group = this.find(computeGroup, name);
    if (group) return group;
    const missing = `Workload group '${name}' does not exist in compute group '${computeGroup.name}'`;
    throw new BulkheadError('INVALID', `${missing}; SHOW WORKLOAD GROUPS lists those that do`);
  }

  #groupsIn(computeGroupId: number): Map<string, WorkloadGroup> {
    return this.#stored.get(computeGroupId) ?? defaultGroups(computeGroupId);
  }
}

export async function storeGroup(
  tx: CatalogTransaction,
  computeGroup: ComputeGroup,
  group: WorkloadGroup,
): Promise<void> {
  const limits = JSON.stringify(group.given);
  await tx
    .insertInto('workload_groups')
    .values({ id: group.id, compute_group_id: computeGroup.id, name: group.name, limits })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ limits }))
    .execute();
}
