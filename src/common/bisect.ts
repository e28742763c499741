/** The first place from `first` to `end` that `holds` is false for; it is true for all before, and for none after. */
export function firstNot(first: number, end: number, holds: (place: number) => boolean): number {
  let [low, high] = [first, end];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
