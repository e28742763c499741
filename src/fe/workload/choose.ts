import { canonicalGroupName, NORMAL_GROUP } from '../../common/workload/model.ts';
import { propertyOf } from '../auth/properties.ts';
import type { ComputeGroup } from '../cluster/view.ts';
import type { StatementContext } from '../statements/context.ts';
import type { Caller, Classifier } from './classifier.ts';
import type { WorkloadGroup } from './groups.ts';

/** Where a statement's work runs. */
export interface Placement {
  computeGroup: ComputeGroup;
  group: WorkloadGroup;
  /** For EXPLAIN. */
  reason: string;
}

export function callerOf({ access: { account }, session }: StatementContext): Caller {
  return { user: account.name, roles: account.roles.map(({ name }) => name), address: session.clientHost };
}

/** The heaviest classifier that matches; of equals, the oldest. */
function classify(context: StatementContext, computeGroup: ComputeGroup): Placement | undefined {
  const { queryType, databases } = context.activity;
  const caller = callerOf(context);
  let best: { group: WorkloadGroup; classifier: Classifier } | undefined;
  for (const group of context.services.workloadGroups.current.in(computeGroup)) {
    for (const classifier of group.classifiers) {
      const lead = best ? classifier.weight - best.classifier.weight || best.classifier.id - classifier.id : 1;
      if (lead > 0 && classifier.matches(caller, queryType, databases)) best = { group, classifier };
    }
  }
  return best && { computeGroup, group: best.group, reason: `classifier ${best.classifier}` };
}

/** The user's tenant, or else the group of the hint, the session, a classifier, the user's default, or `normal`. */
export function chooseWorkloadGroup(context: StatementContext, computeGroup: ComputeGroup): Placement {
  const { services, access, variables, session } = context;
  const groups = services.workloadGroups.current;
  const tenant = groups.tenantOf(access.account);
  if (tenant) return { computeGroup, group: tenant, reason: "the user's tenant" };

  const classified = classify(context, computeGroup);
  const named = canonicalGroupName(variables.get('workload_group'));
  if (classified && (!named || named === classified.group.name)) return classified;

  const property = propertyOf(services.directory.current, access.account.name, 'default_workload_group');
  const usersDefault = canonicalGroupName(property || NORMAL_GROUP);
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
