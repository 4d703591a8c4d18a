/**
 * What `fzstd` would spend on some frames, from their headers alone. It allocates the window that a frame declares, and
 * moves all of it after every block, however little the block holds. The layout is RFC 8878's:
 *
 *   frame: magic | flags | window, unless single | dictionary id | content size | block ... | checksum, if flagged
 *   block: uint24 (size << 3 | type << 1 | is last) | content
 */

const MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const [IS_SINGLE, HAS_CHECKSUM] = [0x20, 0x04];
const DICTIONARY_ID_BYTES = [0, 1, 2, 4];
const REPEATED_BYTE = 1;

export interface ZstdCost {
  /** The largest. */
  windowBytes: number;
  movedBytes: number;
}

/** Throws plain errors. */
export function zstdCost(frames: Buffer): ZstdCost {
  const cost = { windowBytes: 0, movedBytes: 0 };
  let at = 0;
  function take(count: number): number {
    if (at + count > frames.length) throw new RangeError('its zstd frame is cut short');
    let value = 0;
    for (let i = 0; i < count; i++) value += frames[at++] * 256 ** i;
    return value;
  }

  while (at < frames.length) {
    const magic = take(4);
    if (magic >>> 4 === SKIPPABLE_MAGIC) {
      const skipped = take(4);
      at += skipped;
      continue;
    }
    if (magic !== MAGIC) throw new RangeError('its records are not in zstd');
    const flags = take(1);
    const window = flags & IS_SINGLE ? undefined : take(1);
    take(DICTIONARY_ID_BYTES[flags & 3]);
    const sizeBytes = flags >>> 6 ? 1 << (flags >>> 6) : Number(window === undefined);
    const size = take(sizeBytes) + (sizeBytes === 2 ? 256 : 0);
    const windowBytes = window === undefined ? size : 2 ** (7 + (window >>> 3)) * (8 + (window & 7));
    cost.windowBytes = Math.max(cost.windowBytes, windowBytes);
    for (let isLast = false; !isLast; ) {
      const block = take(3);
      isLast = (block & 1) === 1;
      at += ((block >>> 1) & 3) === REPEATED_BYTE ? 1 : block >>> 3;
      cost.movedBytes += windowBytes;
    }
    if (flags & HAS_CHECKSUM) take(4);
  }
  return cost;
}
