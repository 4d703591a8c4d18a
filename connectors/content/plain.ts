/** Reads text that is stored as it is. Every position lies between two records. */

import { SqlError, SqlState } from '../../types/errors.ts';
import { CR, LF } from '../formats/ascii.ts';
import type { Decoded, Decoder, Ending } from '../formats/decoder.ts';
import type { RecodedCursor } from '../formats/recode.ts';
import type { Ahead, Content, Piece, Place, Range, Span } from './content.ts';

/** A file that has been caught in the middle of a record this often is no longer read before its newlines. */
const MAX_CUTS = 256;
/** A decoder passes over a record that is too long, but not over a header or a line to skip. */
const MAX_UNDECODED_BYTES = 64 * 1024 * 1024;

/** Nothing, if there is no whole record before the limit. */
export async function readPlain(
  content: Content,
  span: Span,
  decoder: Decoder,
  ahead: Ahead | undefined,
): Promise<Piece | undefined> {
  const { from } = span;
  // Whether a cut here stands depends on the bytes after it.
  if (!ahead || from.cuts?.at(-1) === from.offset) return readNow(content, span, decoder);
  const early = await ahead.take(span);
  const piece = early ? pieceOf(early, from) : await readNow(content, span, decoder);
  if (piece) ahead.offer(piece.to, span);
  return piece;
}

function pieceOf({ end, cursor, batches, rejects }: Decoded, { cuts = [] }: Place): Piece {
  return { to: { offset: end, cursor, cuts }, batches, rejects };
}

async function readNow(content: Content, span: Span, decoder: Decoder): Promise<Piece | undefined> {
  const { from, limit } = span;
  for (let length = span.maxBytes; ; length = Math.min(length * 4, MAX_UNDECODED_BYTES)) {
    const range = await content.readNear(from.offset, Math.min(limit, from.offset + length), limit);
    const ending = range.end === limit ? endingOf(content, span) : 'open';
    const { end, cursor, cuts, batches, rejects } = decoder.decode(
      range.bytes,
      from.offset - range.start,
      from.cursor,
      ending,
    );
    const offset = range.start + end;
    if (offset > from.offset) {
      // Nothing can be added to an object, and so contradict a cut.
      const made = content.state === 'fixed' ? [] : cuts.map((cut) => range.start + cut);
      return { to: { offset, cursor, cuts: [...cutsThatStand(from, range), ...made] }, batches, rejects };
    }
    if (range.end === limit) return undefined;
    if (length >= MAX_UNDECODED_BYTES)
      throw new SqlError(SqlState.programLimitExceeded, `a line is longer than ${MAX_UNDECODED_BYTES} bytes`);
  }
}

function endingOf({ state, size }: Content, { from, limit, isCut, takeTail }: Span): Ending {
  if (state === 'fixed') return limit === size ? 'closed' : takeTail ? 'final' : 'open';
  if (isCut) return 'final';
  if ((from.cuts?.length ?? 0) >= MAX_CUTS) return 'open';
  if (takeTail) return 'final';
  return limit === size && state === 'quiet' ? 'quiet' : 'open';
}

/** A cut made no difference if the line that was taken there turns out to end there. */
function cutsThatStand({ offset, cursor, cuts = [] }: Place, { bytes, start }: Range): readonly number[] {
  if (cuts.at(-1) !== offset) return cuts;
  const { utf16, bareReturns }: Partial<RecodedCursor> = cursor ?? {};
  const at = offset - start;
  const isLateNewline = bytes[at - 1] !== LF && bytes[bytes[at] === CR ? at + 1 : at] === LF;
  return isLateNewline && !utf16 && !bareReturns ? cuts.filter((cut) => cut !== offset) : cuts;
}
