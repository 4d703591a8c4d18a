/** Bloom filters over 32-bit hashes. All the probes for a hash fall in one 64-byte line. */

import { prefetched } from '../../types/bytes.ts';

const BITS_PER_HASH = 12;
const PROBES = 6;
const LINE_BYTES = 64;
const GOLDEN = 0x9e3779b1;

export function buildBloom(hashes: ArrayLike<number>): Buffer {
  const filter = Buffer.alloc(Math.ceil((hashes.length * BITS_PER_HASH + 1) / (LINE_BYTES * 8)) * LINE_BYTES);
  for (let i = 0; i < hashes.length; i++) {
    const line = lineOf(filter, hashes[i]);
    for (let probe = 0, bits = hashes[i]; probe < PROBES; probe++) {
      bits = Math.imul(bits, GOLDEN);
      filter[line + (bits >>> 26)] |= 1 << ((bits >>> 23) & 7);
    }
  }
  return filter;
}

/** Has the processor fetch, side by side, what `mayContain` will read of each. */
export function prefetchLines(filters: readonly Buffer[], hash: number): void {
  let sum = 0;
  for (const filter of filters) sum += filter[lineOf(filter, hash)];
  prefetched(sum);
}

export function mayContain(filter: Buffer, hash: number): boolean {
  const line = lineOf(filter, hash);
  let found = 1;
  for (let probe = 0, bits = hash; probe < PROBES; probe++) {
    bits = Math.imul(bits, GOLDEN);
    found &= filter[line + (bits >>> 26)] >> ((bits >>> 23) & 7);
  }
  return found === 1;
}

/** From the low bits: the high ones are the key group, which a whole filter may have in common. */
function lineOf(filter: Buffer, hash: number): number {
  return ((hash & 0xffffff) % (filter.length / LINE_BYTES)) * LINE_BYTES;
}
