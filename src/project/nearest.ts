import { distance } from 'fastest-levenshtein';

/** A hint that names the candidate which `name` is most likely a slip for, or else gives `otherwise`. */
export function suggest(name: string, candidates: Iterable<string>, otherwise: string): string {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best === undefined ? otherwise : `Did you mean "${best}"?`;
}
