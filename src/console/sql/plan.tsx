import type { JSX } from 'preact';
import { PlanProfile } from '../parts/profile-tree.tsx';

const PLAN_LINE =
  /^( *)((?:Scan|Receive|Recursive|Shared|Rounds|Values|Filter|Barrier|Project|Join|Aggregate|Window|Sort|Limit|Combine)\b)?(.*)$/s;

/** A line of EXPLAIN, which is a heading, an operator, or a figure. */
function PlanLine({ line }: { line: string }): JSX.Element {
  const [, indent = '', operator, detail] = PLAN_LINE.exec(line) ?? [];
  return (
    <li class={indent ? undefined : 'heading'} style={{ paddingLeft: `${indent.length}ch` }}>
      {operator && <b>{operator}</b>}
      {detail}
    </li>
  );
}

/** A profile is drawn as a tree, with its text a click away. */
export function Plan({ lines }: { lines: string[] }): JSX.Element {
  const text = (
    <ol class="plan">
      {lines.map((line, index) => (
        <PlanLine key={index} line={line} />
      ))}
    </ol>
  );
  const tree = PlanProfile({ lines });
  if (!tree) return text;
  return (
    <>
      {tree}
      <details class="as-text">
        <summary>As text</summary>
        {text}
      </details>
    </>
  );
}
