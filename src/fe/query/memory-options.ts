/** What a session's variables ask of the BEs' memory. */
import type { Fragment_Spill } from '../../generated/fragment.ts';
import type { Execution } from '../state/session/execution.ts';

/** 0 for none. The global value bounds every session's, as the group's limits bound both on the BE. */
export function sessionMemoryLimit({ variables, globals }: Execution): number {
  const [own, global] = [variables.get('exec_mem_limit'), globals.get('exec_mem_limit')];
  return own && global ? Math.min(own, global) : own || global;
}

export function spillMode({ variables }: Execution): Fragment_Spill {
  if (!variables.get('enable_spill')) return 'NEVER';
  return variables.get('spill_mode') === 'force' ? 'EAGERLY' : 'AS_NEEDED';
}
