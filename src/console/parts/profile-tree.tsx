import type { JSX } from 'preact';
import { showBytes, showCount, showDuration } from '../format.ts';
import { type Operator, operatorsOfPlan } from './profile.ts';

/** Deeper operators would have no room left. */
const MAX_INDENT = 16;

function OperatorRow({ operator, allCpuMs }: { operator: Operator; allCpuMs: number }): JSX.Element {
  const { depth, name, detail, rows, cpuMs, memoryBytes, spillBytes } = operator;
  return (
    <tr>
      <th scope="row" style={{ '--depth': Math.min(depth, MAX_INDENT) }}>
        <div>
          <b>{name}</b> <code>{detail}</code>
        </div>
      </th>
      <td class="number" data-heading="CPU">
        {showDuration(cpuMs)}
        <span class="share" style={{ '--share': cpuMs / (allCpuMs || 1) }} />
      </td>
      <td class="number" data-heading="Rows">
        {showCount(rows)}
      </td>
      <td class="number" data-heading="Memory">
        {showBytes(memoryBytes)}
        {spillBytes > 0 && <small>{showBytes(spillBytes)} spilled</small>}
      </td>
    </tr>
  );
}

/** Each operator is above its inputs, and its figures leave theirs out. */
export function ProfileTree({ operators }: { operators: readonly Operator[] }): JSX.Element {
  const allCpuMs = operators.reduce((sum, { cpuMs }) => sum + cpuMs, 0);
  return (
    <div class="operators">
      <table aria-label="Operators">
        <thead>
          <tr>
            <th scope="col">Operator</th>
            {['CPU', 'Rows', 'Memory'].map((heading) => (
              <th key={heading} scope="col" class="number">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {operators.map((operator, index) => (
            <OperatorRow key={index} operator={operator} allCpuMs={allCpuMs} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** For the lines of EXPLAIN ANALYZE. Null if they have no operator's figures. */
export function PlanProfile({ lines }: { lines: readonly string[] }): JSX.Element | null {
  const operators = operatorsOfPlan(lines);
  return operators.length > 0 ? <ProfileTree operators={operators} /> : null;
}
