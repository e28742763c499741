/**
 * What a tab keeps over a reload, for one account. It is in the browser's storage only while that account is logged in,
 * so the next user of the browser finds nothing.
 */
interface Kept {
  account: string;
  values: Record<string, unknown>;
}

const ITEM = `kept ${location.pathname}`;

let kept = JSON.parse(sessionStorage.getItem(ITEM) ?? 'null') as Kept | null;
let isOpen = false;

function store(): void {
  try {
    sessionStorage.setItem(ITEM, JSON.stringify(kept));
  } catch {
    // It is too large, and an older text must not come back in its place.
    sessionStorage.removeItem(ITEM);
  }
}

/** Once the FE has said who is logged in. */
export function openKept(account: string): void {
  if (isOpen && kept?.account === account) return;
  if (kept?.account !== account) kept = { account, values: {} };
  isOpen = true;
  store();
}

/** When a login ends by itself. This page, unless it is reloaded, gives it all back if the same account logs in again. */
export function closeKept(): void {
  isOpen = false;
  sessionStorage.removeItem(ITEM);
}

export function forgetKept(): void {
  closeKept();
  kept = null;
}

export function recall<Value>(name: string): Value | undefined {
  return isOpen ? (kept?.values[name] as Value | undefined) : undefined;
}

export function keep(name: string, value: unknown): void {
  if (!isOpen || !kept) return;
  kept.values[name] = value;
  store();
}
