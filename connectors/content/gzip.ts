/**
 * Reads gzipped text. Any offset into the compressed bytes is a position: before it lie the whole records in what
 * those bytes inflate to, which does not depend on how they are fed in. The last byte is read alone, and stands for
 * the end of the text: it checks the trailer, and takes a record that lacks its newline.
 */

import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { NO_BYTES } from '../../types/bytes.ts';
import { messageOf, SqlError, SqlState } from '../../types/errors.ts';
import { type Decoder, inputLength, inputOf } from '../formats/decoder.ts';
import { Bookmarks, type Content, type Piece, type Place, type Span } from './content.ts';

/** Deflate can shrink text a thousand times, so this bounds how far a chunk overshoots. */
const FEED_BYTES = 32 * 1024;
const OUTPUT_BYTES = 128 * 1024;

export function isGzip(start: Uint8Array): boolean {
  return start[0] === 0x1f && (start.length === 1 || start[1] === 0x8b);
}

/** The text at the start. What is wrong with it is left for the reader to say. */
export function inflateStart(start: Buffer): Buffer {
  try {
    return gunzipSync(start.subarray(0, FEED_BYTES), { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    return NO_BYTES;
  }
}

function badGzip(error: unknown): SqlError {
  if ((error as NodeJS.ErrnoException).code !== 'Z_BUF_ERROR') {
    return new SqlError(SqlState.dataCorrupted, `its gzip data is damaged: ${messageOf(error)}`);
  }
  return new SqlError(SqlState.dataCorrupted, 'its gzip data is cut short, or is still being written');
}

class Inflater {
  readonly #stream = createGunzip({ chunkSize: OUTPUT_BYTES });
  #reject: (error: unknown) => void = () => {};
  /** Compressed bytes so far, and the text that they gave. */
  fed = 0;
  inflated = 0;
  /** The text from `keptFrom` on. */
  kept: Buffer[] = [];
  keptFrom: number;
  /** Saves inflating all of a damaged file again each time the engine asks. */
  fault: { readonly error: SqlError; readonly version: string } | undefined;

  constructor(keptFrom: number) {
    this.keptFrom = keptFrom;
    this.#stream.on('error', (error) => this.#reject(error));
    this.#stream.on('data', (text: Buffer) => {
      if (this.inflated + text.length > this.keptFrom)
        this.kept.push(text.subarray(Math.max(0, this.keptFrom - this.inflated)));
      this.inflated += text.length;
    });
  }

  /** Feeds in the bytes up to `end`. With `isLast`, they must end the data. */
  async feed(content: Content, end: number, isLast = false): Promise<void> {
    const bytes = await content.read(this.fed, end);
    const stream = this.#stream;
    try {
      await new Promise<void>((resolve, reject) => {
        this.#reject = reject;
        // Zeros after the data end the stream early, and mean nothing.
        if (stream.readableEnded) resolve();
        else if (isLast) stream.once('end', resolve).end(bytes);
        else stream.write(bytes, (error) => (error ? reject(error) : resolve()));
      });
    } catch (error) {
      this.fault = { error: badGzip(error), version: content.version };
      throw this.fault.error;
    }
    while (stream.read() !== null);
    this.fed = end;
  }

  close(): void {
    this.#stream.destroy();
  }
}

export class GzipReader {
  readonly #bookmarks = new Bookmarks<Inflater>((inflater) => inflater.close());

  /** Nothing, if only the last byte is left and more may be coming. */
  async read(content: Content, span: Span, decoder: Decoder): Promise<Piece | undefined> {
    const { identity, version } = content;
    const { from } = span;
    let inflater = this.#bookmarks.take(identity, from.offset);
    if (!inflater || (inflater.fault && inflater.fault.version !== version))
      inflater = new Inflater(from.inflated ?? 0);
    try {
      if (inflater.fault) throw inflater.fault.error;
      while (inflater.fed < from.offset) await inflater.feed(content, Math.min(from.offset, inflater.fed + FEED_BYTES));
      const last = span.isCut || span.limit === content.size ? span.limit - 1 : span.limit;
      if (from.offset === last && (await hasEnded(content, span, inflater))) {
        await inflater.feed(content, span.limit, true);
        inflater.close();
        return closing(inflater, from, decoder);
      }
      const piece = from.offset < last ? await readOn(content, span, last, inflater, decoder) : undefined;
      this.#bookmarks.put(identity, inflater.fed, inflater);
      return piece;
    } catch (error) {
      inflater.close();
      if (inflater.fault) this.#bookmarks.put(identity, from.offset, inflater);
      throw error;
    }
  }

  close(): void {
    this.#bookmarks.clear();
  }
}

/** Whether no more is to be waited for. A finished file ends with the length of its text, unless it has several parts. */
async function hasEnded(content: Content, { limit, isCut, takeTail }: Span, { inflated }: Inflater): Promise<boolean> {
  if (isCut || takeTail || content.state !== 'growing') return true;
  return inflated > 0 && (await content.read(limit - 4, limit)).readUInt32LE() === inflated % 2 ** 32;
}

async function readOn(content: Content, span: Span, end: number, inflater: Inflater, decoder: Decoder): Promise<Piece> {
  const { from, maxBytes } = span;
  const enough = inflater.inflated + maxBytes;
  do await inflater.feed(content, Math.min(end, inflater.fed + Math.min(FEED_BYTES, maxBytes)));
  while (inflater.fed < end && inflater.inflated < enough);

  const text = inputOf(...inflater.kept);
  const decoded = decoder.decode(text, 0, from.cursor, 'open');
  inflater.kept = [Buffer.from(text.subarray(decoded.end, inputLength(text)))];
  inflater.keptFrom += decoded.end;
  const cursor = decoded.end > 0 ? decoded.cursor : from.cursor;
  return { ...decoded, to: { offset: inflater.fed, inflated: inflater.keptFrom, cursor, cuts: from.cuts } };
}

/** Another part may yet be appended, so an end that made a difference is a cut. */
function closing({ kept, fed, inflated }: Inflater, from: Place, decoder: Decoder): Piece {
  const { end, cursor, batches, rejects } = decoder.decode(inputOf(...kept), 0, from.cursor, 'closed');
  const cuts = end > 0 || rejects.length > 0 ? [...(from.cuts ?? []), fed] : from.cuts;
  return { to: { offset: fed, inflated, cursor: end > 0 ? cursor : from.cursor, cuts }, batches, rejects };
}
