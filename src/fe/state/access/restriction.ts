import { groupBy } from '../../../common/lists.ts';
import type { Policy } from '../../catalog/table.ts';
import { hidesRows, type Mask, type Restriction } from '../../sql/guard.ts';

function strongest(policies: (Policy & { kind: 'mask' })[]): Mask[] {
  const top = Math.max(...policies.map(({ level }) => level));
  return policies.flatMap(({ level, mask }) => (level === top && mask !== 'MASK_NONE' ? [mask] : []));
}

/** What the policies of an account and of its roles come to. Undefined if they hide nothing. */
export function restrictionOf(account: string, policies: readonly Policy[]): Restriction | undefined {
  const formulas = (isPermissive: boolean) =>
    policies.flatMap((policy) => (policy.kind === 'row' && policy.isPermissive === isPermissive ? policy.formula : []));
  const byField = groupBy(
    policies.filter((policy) => policy.kind === 'mask'),
    ({ fieldId }) => fieldId,
  );
  const masks = new Map([...byField].map(([fieldId, rivals]) => [fieldId, strongest(rivals)]));
  const restriction = { account, restrictive: formulas(false), permissive: formulas(true), masks };
  return hidesRows(restriction) || [...masks.values()].some(({ length }) => length > 0) ? restriction : undefined;
}
