/** Figures as people read them. Each takes a number, or a value of a row; NULL gives a dash. */
type Figure = number | string | undefined;

const NONE = '–';

const scaled =
  (write: (value: number) => string) =>
  (figure: Figure): string =>
    figure === undefined || figure === '' ? NONE : write(Number(figure));

const threeDigits = (value: number): string => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export const showCount = scaled((value) => value.toLocaleString('en', { maximumFractionDigits: 1 }));

export const showCores = scaled((value) => value.toFixed(2));

export const showPercent = scaled((part) => `${threeDigits(100 * part)}%`);

export const showBytes = scaled((bytes) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return `${threeDigits(bytes / 1024 ** power)} ${['B', 'KB', 'MB', 'GB', 'TB', 'PB'][power]}`;
});

export const showDuration = scaled((ms) => {
  if (ms < 1000) return `${threeDigits(ms)} ms`;
  return ms < 120_000 ? `${threeDigits(ms / 1000)} s` : `${threeDigits(ms / 60_000)} min`;
});

/** Reads a size of SHOW BACKENDS, such as `1.500 GB`. */
export function bytesOf(size = ''): number {
  return Number.parseFloat(size) * 1024 ** ' KMGTP'.indexOf(size.at(-2) ?? ' ');
}

export function plural(count: number, noun: string): string {
  return `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}
