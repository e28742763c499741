import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { groupBy } from '../../../common/lists.ts';
import { canonicalGroupName, NORMAL_GROUP } from '../../../common/workload/model.ts';
import { Access } from '../access/access.ts';
import type { Account } from '../access/directory.ts';
import { propertyOf } from '../access/properties.ts';
import { chooseComputeGroup, currentComputeGroup } from '../session/compute-group.ts';
import type { Execution } from '../session/execution.ts';
import type { Session } from '../session/session.ts';
import type { Shared } from '../shared.ts';
import type { Caller, Classifier, QueryType } from './classifier.ts';
import type { Placement, WorkloadGroup } from './groups.ts';

function callerOf({ access: { account }, session }: Pick<Execution, 'access' | 'session'>): Caller {
  return { user: account.name, roles: account.roles.map(({ name }) => name), address: session.clientHost };
}

interface Rule {
  group: WorkloadGroup;
  classifier: Classifier;
}

/** The heaviest classifier that matches; of equals, the oldest. */
function heaviest(
  groups: readonly WorkloadGroup[],
  ...work: [Caller, QueryType, ReadonlySet<string>]
): Rule | undefined {
  let best: Rule | undefined;
  for (const group of groups) {
    for (const classifier of group.classifiers) {
      const lead = best ? classifier.weight - best.classifier.weight || best.classifier.id - classifier.id : 1;
      if (lead > 0 && classifier.matches(...work)) best = { group, classifier };
    }
  }
  return best;
}

/** One that is about others, or that names a database of theirs, is not shown. */
export function maySee(execution: Pick<Execution, 'access' | 'session'>, classifier: Classifier): boolean {
  const { access } = execution;
  const { databases = [] } = classifier.conditions;
  return access.isAdmin || (classifier.fits(callerOf(execution)) && databases.every((name) => access.canSee(name)));
}

type Uses = Pick<Shared, 'cluster' | 'directory' | 'workloadGroups'>;

interface Work extends Pick<Execution, 'access' | 'session' | 'variables'> {
  activity: Pick<Execution['activity'], 'queryType' | 'databases'>;
}

/** Decides in which compute group and workload group a statement runs. */
export class Placer {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** The user's tenant, or else the group of the hint, the session, a classifier, the user's default, or `normal`. */
  place(execution: Execution): Placement {
    return this.#placeIn(chooseComputeGroup(this.#uses.cluster, execution), execution);
  }

  /** Where a query of the session's database would run, if anywhere. It fixes nothing. */
  guess(session: Session): Placement | undefined {
    const account = this.#uses.directory.current.accounts.get(session.account.id);
    if (!account) return undefined;
    const activity = { queryType: 'select', databases: new Set(session.database ? [session.database] : []) } as const;
    const work = { session, access: new Access(account), variables: session.variables, activity };
    const computeGroup = currentComputeGroup(this.#uses.cluster, work);
    try {
      return computeGroup && this.#placeIn(computeGroup, work);
    } catch (error) {
      if (error instanceof BulkheadError) return undefined;
      throw error;
    }
  }

  #placeIn(computeGroup: ComputeGroup, execution: Work): Placement {
    const { access, variables, session } = execution;
    const groups = this.#uses.workloadGroups.current;
    const tenant = groups.tenantOf(access.account);
    if (tenant) return { computeGroup, group: tenant, reason: "the user's tenant" };

    const classified = this.#classify(execution, computeGroup);
    const named = canonicalGroupName(variables.get('workload_group'));
    if (classified && (!named || named === classified.group.name)) return classified;

    const usersDefault = this.#defaultGroupOf(access.account);
    const name = named || usersDefault;
    // `normal` is free only to those whom nothing else places, so that no one leaves a limit by asking to.
    if (name !== NORMAL_GROUP || usersDefault !== NORMAL_GROUP || classified) {
      access.requireUsage('workload group', name, named ? '' : "the user's default");
    }
    const group = groups.require(computeGroup, name);
    if (!named) {
      const reason = name === NORMAL_GROUP ? 'nothing else places the query' : "the user's default_workload_group";
      return { computeGroup, group, reason };
    }
    const isHinted = variables.get('workload_group') !== session.variables.get('workload_group');
    return { computeGroup, group, reason: isHinted ? 'the SET_VAR hint' : "the session's workload_group" };
  }

  /** The groups that `place` can give some statement of this user's. */
  reachableGroups(execution: Execution, computeGroup: ComputeGroup): WorkloadGroup[] {
    const { access } = execution;
    const tenant = this.#uses.workloadGroups.current.tenantOf(access.account);
    if (tenant) return [tenant];
    const groups = this.#uses.workloadGroups.current.in(computeGroup);
    const caller = callerOf(execution);
    // Each stands for one classifier.
    const rules = groups.flatMap((group) =>
      group.classifiers.filter((one) => one.fits(caller)).map((one) => ({ ...group, classifiers: [one] })),
    );
    const databasesOf = ({ classifiers }: WorkloadGroup): string[] => classifiers[0]?.conditions.databases ?? [];
    const naming = groupBy(
      rules.flatMap((rule) => databasesOf(rule).map((name) => ({ name, rule }))),
      ({ name }) => name,
    );
    const lists = rules.map((rule) => databasesOf(rule).filter((name) => access.canSee(name)));
    const distinctLists = new Map(lists.map((list) => [JSON.stringify(list), list]));
    const unclassified = this.#defaultGroupOf(access.account) === NORMAL_GROUP ? NORMAL_GROUP : undefined;
    const placed = new Set<string | undefined>();
    for (const type of ['select', 'insert'] as const) {
      placed.add(heaviest(rules, caller, type, new Set())?.group.name ?? unclassified);
      // One `db` outweighs all other conditions together.
      for (const list of distinctLists.values()) {
        const rivals = naming.get(list[0] ?? '')?.map(({ rule }) => rule) ?? [];
        placed.add(heaviest(rivals, caller, type, new Set(list))?.group.name);
      }
    }
    return groups.filter(({ name }) => placed.has(name) || access.canUse('workload group', name));
  }

  #classify(execution: Work, computeGroup: ComputeGroup): Placement | undefined {
    const { queryType, databases } = execution.activity;
    const best = heaviest(
      this.#uses.workloadGroups.current.in(computeGroup),
      callerOf(execution),
      queryType,
      databases,
    );
    if (!best) return undefined;
    const reason = maySee(execution, best.classifier)
      ? `classifier ${best.classifier}`
      : `classifier ${best.classifier.id}`;
    return { computeGroup, group: best.group, reason };
  }

  #defaultGroupOf({ name }: Account): string {
    const property = propertyOf(this.#uses.directory.current, name, 'default_workload_group');
    return canonicalGroupName(property || NORMAL_GROUP);
  }
}
