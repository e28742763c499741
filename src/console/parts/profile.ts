/** Reads a profile from either statement that gives one. */

export interface Operator {
  depth: number;
  name: string;
  detail: string;
  rows: number;
  cpuMs: number;
  memoryBytes: number;
  spillBytes: number;
}

const depthOf = (indented: string): number => (indented.length - indented.trimStart().length) / 2;

/** From SHOW QUERY PROFILE. */
export function operatorsOfRows(rows: readonly Readonly<Record<string, string>>[]): Operator[] {
  return rows.map(({ Operator: indented = '', Detail = '', Rows, CpuMs, MemoryBytes, SpillBytes }) => ({
    depth: depthOf(indented),
    name: indented.trim(),
    detail: Detail,
    rows: Number(Rows),
    cpuMs: Number(CpuMs),
    memoryBytes: Number(MemoryBytes),
    spillBytes: Number(SpillBytes),
  }));
}

const MEASURED_LINE =
  /^ +(\w+) (.*) \(rows: (\d+)(?:, estimated: \S+)?, CPU: ([\d.]+) ms, memory: (\d+) bytes, spilled: (\d+) bytes\)$/s;

/** From EXPLAIN ANALYZE. Each further fragment goes beneath the operator that receives its rows. */
export function operatorsOfPlan(lines: readonly string[]): Operator[] {
  const fragments: Operator[][] = [];
  for (const line of lines) {
    if (line.startsWith('Fragment ')) fragments.push([]);
    const [, name, detail = '', ...figures] = MEASURED_LINE.exec(line) ?? [];
    const [rows = 0, cpuMs = 0, memoryBytes = 0, spillBytes = 0] = figures.map(Number);
    if (name) fragments.at(-1)?.push({ depth: depthOf(line) - 1, name, detail, rows, cpuMs, memoryBytes, spillBytes });
  }
  return (fragments[0] ?? []).flatMap((operator) => {
    const sent = operator.name === 'Receive' ? fragments[Number(operator.detail.split(' ').at(-1))] : undefined;
    return [operator, ...(sent ?? []).map((one) => ({ ...one, depth: operator.depth + 1 + one.depth }))];
  });
}
