import { canonicalGroupName, NORMAL_GROUP } from '../../common/workload/model.ts';
import { propertyOf } from '../auth/properties.ts';
import type { ComputeGroup } from '../cluster/view.ts';
import type { StatementContext } from '../statements/context.ts';
import type { WorkloadGroup } from './groups.ts';

/** The group whose CPU and memory a statement's work uses: the hint's, the session's, the user's or `normal`. */
export function chooseWorkloadGroup(
  { services, access, variables }: Pick<StatementContext, 'services' | 'access' | 'variables'>,
  computeGroup: ComputeGroup,
): WorkloadGroup {
  const usersDefault = propertyOf(services.directory.current, access.account.name, 'default_workload_group');
  const placed = canonicalGroupName(usersDefault || NORMAL_GROUP);
  const named = canonicalGroupName(variables.get('workload_group'));
  const name = named || placed;
  // `normal` is free only to those whom nothing else places, so that no one leaves a limit by asking to.
  if (name !== NORMAL_GROUP || placed !== NORMAL_GROUP) {
    access.requireUsage('workload group', name, named ? '' : "the user's default");
  }
  return services.workloadGroups.current.require(computeGroup, name);
}
