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

/** Goes to standard error, so that standard output holds only the report. */
export function progress(text: string): void {
  console.error(text);
}
