import type { ComponentChildren, JSX } from 'preact';
import { showBytes } from '../format.ts';

export function Problem({ message }: { message: string }): JSX.Element {
  return (
    <p role="alert" class="note problem">
      {message}
    </p>
  );
}

/** Stands where rows would be. */
export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Badge({
  tone,
  children,
}: {
  tone?: 'good' | 'wait' | 'bad';
  children: ComponentChildren;
}): JSX.Element {
  return <span class={`badge ${tone ?? ''}`}>{children}</span>;
}

/** `label` says the same in words. */
export function Meter({ part, whole, label }: { part: number; whole: number; label: string }): JSX.Element {
  return (
    <span class="meter">
      <progress value={part} max={whole || 1} aria-hidden="true" />
      {label}
    </span>
  );
}

export function SizeMeter({ used, limit }: { used: number; limit: number }): JSX.Element {
  return <Meter part={used} whole={limit} label={`${showBytes(used)} of ${showBytes(limit)}`} />;
}
