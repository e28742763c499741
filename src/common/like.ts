/** SQL's LIKE, for the short names that SHOW and host patterns match. Time grows with the product of the lengths. */
export function matchesLike(text: string, pattern: string): boolean {
  const characters = [...text];
  // `reached[i]` says whether the pattern so far can match the first i characters.
  let reached = [true, ...characters.map(() => false)];
  for (const [token] of pattern.matchAll(/%+|\\.|./gsu)) {
    const first = reached.indexOf(true);
    if (first < 0) return false;
    const previous = reached;
    const literal = token.length > 1 ? token.replace(/^\\/, '') : token;
    reached = previous.map((_, length) => {
      if (token.startsWith('%')) return length >= first;
      return previous[length - 1] === true && (token === '_' || characters[length - 1] === literal);
    });
  }
  return reached[characters.length] === true;
}
