/** Two values, drawn one over the other. */
export interface BarPair {
  title: string;
  dark: number;
  light: number;
  /** Whether it is only there to compare with. */
  baseline?: boolean;
}

const WIDTH = 760;
const LABELS_WIDTH = 210;
const BARS_WIDTH = 440;
const TOP = 44;
const ROW_HEIGHT = 30;

/** An SVG of horizontal bars on a linear scale from 0 to `span`. A longer bar is cut short. */
export function drawBars(heading: string, bars: readonly BarPair[], span: number): string {
  const widthOf = (value: number): number => Math.round(Math.min(value / span, 1) * BARS_WIDTH);
  const rows = bars.map(({ title, dark, light, baseline }, index) => {
    const bar = (value: number, opacity: number): string =>
      `<rect x="${LABELS_WIDTH}" width="${widthOf(value)}" height="20" fill="${baseline ? '#b4532a' : '#1f6feb'}" opacity="${opacity}"/>`;
    const cut = `<path d="M${LABELS_WIDTH + BARS_WIDTH - 30} 22l8 -24" stroke="#fff" stroke-width="5"/>`;
    return `<g transform="translate(0 ${TOP + index * ROW_HEIGHT})">
<text x="${LABELS_WIDTH - 10}" y="15" text-anchor="end">${title}</text>
${bar(light, 0.35)}${bar(dark, 1)}${light > span ? cut : ''}
<text x="${LABELS_WIDTH + widthOf(light) + 6}" y="15">${dark.toFixed(1)} / ${light.toFixed(1)}</text>
</g>`;
  });
  const height = TOP + bars.length * ROW_HEIGHT + 6;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13">
<title>${heading}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">${heading}</text>
${rows.join('\n')}
</svg>
`;
}
