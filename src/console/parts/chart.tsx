import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';

export interface Series {
  name: string;
  color: string;
}

export interface Measure {
  title: string;
  show: (value: number | undefined) => string;
  /** The top of the axis while every value is below it. */
  leastTop: number;
  isLogarithmic?: boolean;
  /** The steps that the axis may take, if not decimal ones. */
  steps?: number[];
}

interface ChartProps {
  measure: Measure;
  series: readonly Series[];
  /** Times in seconds, then the values of each series. */
  data: uPlot.AlignedData;
}

const HEIGHT = 170;
const LEAST_SECONDS = 30;
// These suit both a light and a dark page.
const AXIS: uPlot.Axis = {
  stroke: '#7c8698',
  font: '11px system-ui, sans-serif',
  grid: { stroke: '#7c869826', width: 1 },
  ticks: { show: false },
};

const showTime = (seconds: number): string => new Date(seconds * 1000).toLocaleTimeString('en-GB');

function timeRange({ data: [times] }: uPlot): uPlot.Range.MinMax {
  const last = times[times.length - 1] ?? 0;
  return [Math.min(times[0] ?? 0, last - LEAST_SECONDS), last];
}

function valueScale({ isLogarithmic, leastTop }: Measure): uPlot.Scale {
  if (!isLogarithmic) return { range: (_, __, max) => [0, Math.max(leastTop, max * 1.1)] };
  return { distr: 3, range: (_, min, max) => uPlot.rangeLog(Math.min(min || 1, 1), Math.max(max, leastTop), 10, true) };
}

function optionsOf({ measure, series }: ChartProps, onPoint: (index: number | undefined) => void): uPlot.Options {
  const isPowerOfTen = (value: number): boolean => Number.isInteger(Math.log10(value));
  const valueAxis: uPlot.Axis = {
    ...AXIS,
    size: 56,
    ...(measure.steps && { incrs: measure.steps }),
    ...(measure.isLogarithmic && {
      filter: (_, values) => values.map((value) => (isPowerOfTen(value) ? value : null)),
      grid: {
        ...AXIS.grid,
        filter: (_, values) => values.map((value) => (isPowerOfTen(value as number) ? value : null)),
      },
    }),
    values: (_, values) => values.map((value) => (value === null ? '' : measure.show(value))),
  };
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    scales: { x: { range: timeRange }, y: valueScale(measure) },
    axes: [{ ...AXIS, size: 24, space: 70, values: (_, times) => times.map(showTime) }, valueAxis],
    series: [{}, ...series.map(({ color }) => ({ stroke: color, width: 2, points: { show: false } }))],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  };
}

function Tip({ measure, series, data, index }: ChartProps & { index: number }): JSX.Element {
  return (
    <div class="tip">
      <span class="muted">{showTime(data[0][index] ?? 0)}</span>
      {series.map(({ name, color }, at) => (
        <div key={name}>
          <Swatch color={color} /> {name} <b>{measure.show(data[at + 1]?.[index] ?? undefined)}</b>
        </div>
      ))}
    </div>
  );
}

export function Swatch({ color }: { color: string }): JSX.Element {
  return <span class="swatch" style={{ backgroundColor: color }} />;
}

export function Chart(props: ChartProps): JSX.Element {
  const { measure, series, data } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number>();

  useLayoutEffect(() => {
    const element = holder.current as HTMLElement;
    const made = new uPlot(optionsOf(props, setPointed), data, element);
    plot.current = made;
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [JSON.stringify(series)]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);

  return (
    <section class="card chart">
      <h2>{measure.title}</h2>
      <div ref={holder} role="img" aria-label={`${measure.title} over time. The table below has the latest figures.`} />
      {pointed !== undefined && <Tip {...props} index={pointed} />}
    </section>
  );
}
