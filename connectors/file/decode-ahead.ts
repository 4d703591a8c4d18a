/**
 * Has a second thread read and decode the next pieces of large files, while this one works on the last. It is given a
 * file when it runs short of work, and loses one when it has kept this thread waiting, so the two share the work as
 * their speeds allow. It changes no answer: a decoder gives the same rows however its input is cut, and whatever goes
 * wrong there is simply done again here.
 */

import type { Batch } from '../../types/batch.ts';
import { asBuffer } from '../../types/bytes.ts';
import { revived } from '../../types/cloning.ts';
import type { Span } from '../content/content.ts';
import type { Recipe } from '../formats/text-format.ts';
import { DecodeThread, type Early, type Reply, type Start } from './decode-thread.ts';
import type { FileInfo } from './disk.ts';

/** Less than this is read before the thread would have warmed up. */
const MIN_BACKLOG_BYTES = 32 * 1024 * 1024;
/** A thread that is woken for one piece at a time tends to be run on the core that woke it. */
const PIECES_PER_ORDER = 3;
const MAX_WAITING_PIECES = 4 * PIECES_PER_ORDER;
/** A series that has not been taken from while so many other pieces were read has lost its reader. */
const MAX_IDLE_TURNS = 256;

/** Pieces of one file that follow one another. */
interface Series {
  readonly id: number;
  readonly wanted: Span['wanted'];
  readonly replies: Reply[];
  lastTurn: number;
}

let idCount = 0;

export class DecodeAhead {
  readonly #recipe: Recipe;
  readonly #recipeId = idCount++;
  /** By the file's identity and the offset of their next piece. */
  readonly #series = new Map<string, Series>();
  #turn = 0;

  constructor(recipe: Recipe) {
    this.#recipe = recipe;
  }

  /** The reader has come to `start`, and means to go on as far as the span does. */
  offer(file: FileInfo, start: Start, { limit, maxBytes, wanted, isAlone }: Span): void {
    const left = limit - start.offset;
    if (isAlone || left <= maxBytes) return;
    const thread = DecodeThread.get(left >= MIN_BACKLOG_BYTES);
    if (!thread?.isReady || this.#countWaiting() + PIECES_PER_ORDER > MAX_WAITING_PIECES) return;
    const key = keyOf(file, start.offset);
    const known = this.#series.get(key);
    if (known ? known.replies.length > PIECES_PER_ORDER : !thread.isIdle) return;
    // A thread that lags keeps only its oldest series.
    if (thread.isLagging && [...this.#series.values()].some(({ id }) => id < (known?.id ?? Infinity))) return;

    const series = known ?? { id: idCount++, wanted, replies: [], lastTurn: this.#turn };
    const replies = thread.order({
      recipe: this.#recipe,
      recipeId: this.#recipeId,
      file,
      series: series.id,
      start: known ? undefined : start,
      count: PIECES_PER_ORDER,
      pieceBytes: maxBytes,
      limit,
      wanted: series.wanted,
    });
    series.replies.push(...replies);
    this.#series.set(key, series);
  }

  /** The piece at the start of the span, if it has been decoded, ends within the span, and has what is wanted. */
  async take(file: FileInfo, { from, limit, wanted }: Span): Promise<Early<Batch> | undefined> {
    const series = this.#series.get(keyOf(file, from.offset));
    this.#series.delete(keyOf(file, from.offset));
    this.#turn++;
    const reply = series?.replies.shift();
    if (!series || !reply || wanted.some((isWanted, column) => isWanted && !series.wanted[column])) return undefined;
    series.lastTurn = this.#turn;
    const early = await (DecodeThread.get(false)?.waitFor(reply) ?? reply);
    if (!early || early.readEnd >= limit) return undefined;
    const { decoded, readEnd, fingerprints } = early;
    if (series.replies.length > 0) this.#series.set(keyOf(file, decoded.end), series);
    return {
      decoded: { ...decoded, batches: revived(decoded.batches) },
      readEnd,
      fingerprints: fingerprints.map((range) => ({ ...range, bytes: asBuffer(range.bytes) })),
    };
  }

  #countWaiting(): number {
    let count = 0;
    for (const [key, { replies, lastTurn }] of this.#series) {
      if (this.#turn - lastTurn > MAX_IDLE_TURNS) this.#series.delete(key);
      else count += replies.length;
    }
    return count;
  }
}

function keyOf({ identity }: FileInfo, offset: number): string {
  return `${identity} ${offset}`;
}
