import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';

export function markdownTable(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Three significant digits or so, which is more than the machines' noise leaves. */
export function figure(value: number): string {
  return value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

export function hardware(): string {
  const gibibytes = Math.round(totalmem() / 2 ** 30);
  return `${availableParallelism()} ${process.arch} cores, ${gibibytes} GiB, Node ${process.versions.node}`;
}

/** The ticks of all CPUs since the machine started, and those that a hypervisor gave to other machines. */
export function cpuTicks(): { stolen: number; all: number } {
  const ticks = readFileSync('/proc/stat', 'utf8').split(/\s+/, 9).slice(1).map(Number);
  return { stolen: ticks.at(-1) ?? 0, all: ticks.reduce((sum, count) => sum + count) };
}

/** Starts counting. The result gives the share of CPU time that has been stolen since. */
export function watchStolenTime(): () => string {
  const start = cpuTicks();
  return () => {
    const { stolen, all } = cpuTicks();
    return `${((100 * (stolen - start.stolen)) / (all - start.all)).toFixed(1)}% of CPU time stolen`;
  };
}

/** Goes to standard error, so that standard output holds only the report. */
export function progress(text: string): void {
  console.error(text);
}
