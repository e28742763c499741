import type { Latency } from './load.ts';

export interface Bar extends Latency {
  title: string;
  baseline?: boolean;
}

const WIDTH = 760;
const LABELS_WIDTH = 210;
const BARS_WIDTH = 440;
const TOP = 44;
const ROW_HEIGHT = 30;

/** An SVG of p50 and p99 on a linear scale. A bar several times longer than any that has a target is cut short. */
export function drawChart(bars: readonly Bar[]): string {
  const longestMs = (some: readonly Bar[]): number => Math.max(...some.map(({ p99Ms }) => p99Ms));
  const isolated = bars.filter(({ baseline }) => !baseline);
  const spanMs = Math.min(longestMs(bars), 3 * longestMs(isolated));
  const widthOf = (ms: number): number => Math.round(Math.min(ms / spanMs, 1) * BARS_WIDTH);
  const rows = bars.map(({ title, p50Ms, p99Ms, baseline }, index) => {
    const bar = (ms: number, opacity: number): string =>
      `<rect x="${LABELS_WIDTH}" width="${widthOf(ms)}" height="20" fill="${baseline ? '#b4532a' : '#1f6feb'}" opacity="${opacity}"/>`;
    const cut = `<path d="M${LABELS_WIDTH + BARS_WIDTH - 30} 22l8 -24" stroke="#fff" stroke-width="5"/>`;
    return `<g transform="translate(0 ${TOP + index * ROW_HEIGHT})">
<text x="${LABELS_WIDTH - 10}" y="15" text-anchor="end">${title}</text>
${bar(p99Ms, 0.35)}${bar(p50Ms, 1)}${p99Ms > spanMs ? cut : ''}
<text x="${LABELS_WIDTH + widthOf(p99Ms) + 6}" y="15">${p50Ms.toFixed(1)} / ${p99Ms.toFixed(1)}</text>
</g>`;
  });
  const height = TOP + bars.length * ROW_HEIGHT + 6;
  const heading = 'Latency of a short query beside 8 heavy clients: p50 (dark) / p99 (light), in ms';
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13">
<title>${heading}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">${heading}</text>
${rows.join('\n')}
</svg>
`;
}
