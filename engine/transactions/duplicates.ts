/** A quick proof that many new keys are unique, for when few old rows lie between them, as in most loads. */

import type { Keys } from '../../executor/state/packed.ts';
import { rowStartAt } from '../../executor/state/sorted-row.ts';
import type { Tree } from '../../storage/lsm/tree.ts';
import { compareBytes, NO_BYTES, prefixEnd } from '../../types/bytes.ts';
import { forEach } from '../../types/deferred.ts';

/** Past this, looking each key up is the cheaper way. */
const MAX_ROWS_PER_KEY = 8;
const TURN_ROWS = 16_384;

/** The least and the greatest of some keys, and how many they are. */
export class KeySpan {
  count = 0;
  least: Buffer = NO_BYTES;
  greatest: Buffer = NO_BYTES;

  add({ bytes, offsets, length }: Keys): void {
    if (length === 0) return;
    const order = (a: number, b: number): number =>
      compareBytes(bytes, offsets[a], offsets[a + 1], bytes, offsets[b], offsets[b + 1]);
    let [low, high] = [0, 0];
    for (let i = 1; i < length; i++) {
      if (order(i, high) > 0) high = i;
      else if (order(i, low) < 0) low = i;
    }
    const [least, greatest] = [low, high].map((i) => bytes.subarray(offsets[i], offsets[i + 1]));
    if (this.count === 0 || least.compare(this.least) < 0) this.least = least;
    if (this.count === 0 || greatest.compare(this.greatest) > 0) this.greatest = greatest;
    this.count += length;
  }
}

/** Reads all the rows in the span. False if two share a key, or there are too many. */
export async function provesUnique(
  tree: Tree,
  span: KeySpan,
  pause: () => Promise<void> | undefined,
): Promise<boolean> {
  const cursor = tree.scan({ lower: span.least, upper: prefixEnd(span.greatest) });
  let [last, lastStart, lastEnd] = [NO_BYTES, 0, 0];
  let isUnique = true;
  for (let budget = span.count * MAX_ROWS_PER_KEY; budget > 0; budget -= TURN_ROWS) {
    let rowsLeft = Math.min(budget, TURN_ROWS);
    await forEach(cursor, ({ bytes, keyStart, keyEnd, weight }) => {
      const end = rowStartAt(bytes, keyStart, keyEnd);
      isUnique = weight === 1 && compareBytes(last, lastStart, lastEnd, bytes, keyStart, end) !== 0;
      last = bytes;
      lastStart = keyStart;
      lastEnd = end;
      return isUnique && --rowsLeft > 0;
    });
    if (rowsLeft > 0) return isUnique;
    await pause();
  }
  return false;
}
