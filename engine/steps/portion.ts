/**
 * A commit waits for the input at hand, and a chunk that meets cold state can take seconds. So while commits are
 * coming, each reader takes only the share of a full chunk that it gets through in a short time.
 */

const TARGET_MS = 80;
const MIN_SHARE = 1 / 256;
/** A smaller chunk that takes nearly as long is waiting for a network. The larger is then kept for so many turns. */
const NEARLY = 0.75;
const HELD_TURNS = 32;

export class Portion {
  /** A power of two, so that it seldom changes under a reader that decodes ahead. */
  #share = 1;
  /** The turn before, if it was given more than it took. */
  #last: { readonly share: number; readonly ms: number } | undefined;
  #heldTurns = 0;

  /** `work` is given the share to take, and returns whether that has left some of its input for later. */
  async take(isContended: boolean, now: () => number, work: (share: number) => Promise<boolean>): Promise<boolean> {
    const [share, startedAt] = [isContended ? this.#share : 1, now()];
    const hasMore = await work(share);
    const [ms, last] = [Math.max(1, now() - startedAt), this.#last];
    this.#last = hasMore ? { share, ms } : undefined;
    if (hasMore && last && share < last.share && ms > last.ms * NEARLY) {
      [this.#share, this.#heldTurns] = [last.share, HELD_TURNS];
    } else if (ms > TARGET_MS ? this.#heldTurns-- <= 0 : hasMore) {
      const factor = 2 ** Math.min(1, Math.floor(Math.log2(TARGET_MS / ms)));
      this.#share = Math.max(MIN_SHARE, Math.min(1, share * factor));
    }
    return hasMore;
  }
}
