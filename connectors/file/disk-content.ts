/** A file as one request reads it. */

import { relative } from 'node:path';
import type { Ahead, Content, Range } from '../content/content.ts';
import { type Decoder, inputLength } from '../formats/decoder.ts';
import type { Recipe } from '../formats/text-format.ts';
import { DecodeAhead } from './decode-ahead.ts';
import { type FileInfo, readRange } from './disk.ts';
import { checksumBefore, fingerprintStart } from './position.ts';
import type { ReadAhead } from './read-ahead.ts';

/** After so long without a write, a file that looks unfinished is not going to be finished. */
const QUIET_MS = 10_000;

const decodingAhead = new WeakMap<Decoder, DecodeAhead>();

/** The file is not where and as long as it was when it was listed. */
export class Moved extends Error {}

export class DiskContent implements Content {
  readonly title: string;
  readonly name: string;
  readonly origin: string;
  readonly identity: string;
  readonly version: string;
  readonly size: number;
  readonly state: Content['state'];
  readonly #file: FileInfo;
  readonly #readAhead: ReadAhead;
  #held: readonly Range[] = [];

  constructor(file: FileInfo, root: string, origin: string, readAhead: ReadAhead) {
    this.title = `file "${file.path}"`;
    this.name = relative(root, file.path);
    this.origin = origin;
    this.identity = file.identity;
    this.version = `${file.identity} ${file.size} ${file.modifiedMs}`;
    this.size = file.size;
    this.state = Date.now() - file.modifiedMs > QUIET_MS ? 'quiet' : 'growing';
    this.#file = file;
    this.#readAhead = readAhead;
  }

  async read(start: number, end: number): Promise<Buffer> {
    const bytes = await readRange(this.#file, start, end);
    if (!bytes) throw new Moved();
    return bytes.subarray(0, inputLength(bytes));
  }

  /** The range also holds the fingerprint of `start`, so that the two are of one moment. */
  async readNear(start: number, end: number, limit: number): Promise<Range> {
    const range = await this.#readAhead.read(this.#file, fingerprintStart(start), end, limit);
    if (!range) throw new Moved();
    this.#held = [range];
    return range;
  }

  ahead(decoder: Decoder, recipe: Recipe): Ahead {
    const thread = decodingAhead.get(decoder) ?? new DecodeAhead(recipe);
    decodingAhead.set(decoder, thread);
    return {
      take: async (span) => {
        const early = await thread.take(this.#file, span);
        if (early) this.#held = early.fingerprints;
        return early?.decoded;
      },
      offer: ({ offset, cursor }, span) => thread.offer(this.#file, { offset, cursor }, span),
    };
  }

  async checksumBefore(offset: number): Promise<number> {
    const start = fingerprintStart(offset);
    const held = this.#held.find((range) => range.start <= start && range.end >= offset);
    return checksumBefore(held ?? { bytes: await this.read(start, offset), start }, offset);
  }
}
