/**
 * Most of our data lies in buffers outside V8's heap. V8 frees those only when it collects, and it times that without
 * knowing of the memory budget. Each thread therefore collects by itself when its garbage may have grown too large.
 */

import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { type Collector, collector } from './codegen.ts';

let collect: Collector | undefined;

const specimens: object[] = [];

/**
 * A forced collection that finds no instance of a class forgets its shape, and with it all the code compiled for it.
 * So a class whose instances are made in a hot loop, and are all gone between batches, leaves a small one here.
 */
export function keepShapeOf(specimen: object): void {
  specimens.push(specimen);
}

function heldBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

/**
 * The result collects everything if this thread holds `maxBytes` more than the least that it has held since it last did.
 * That can throw compiled code away, so on the way there it collects the new objects alone, which is often enough.
 */
export function garbageBound(): (maxBytes: number) => void {
  const least = { major: heldBytes(), minor: heldBytes() };
  return (maxBytes) => {
    const bytes = heldBytes();
    least.major = Math.min(least.major, bytes);
    least.minor = Math.min(least.minor, bytes);
    const type = bytes - least.major >= maxBytes ? 'major' : bytes - least.minor >= maxBytes / 3 ? 'minor' : undefined;
    if (!type) return;
    if (!collect) setFlagsFromString('--expose-gc');
    collect ??= collector();
    if (type === 'major') collect();
    else collect({ type });
    // Buffers are freed in the background, so the next calls find the true figure.
    least[type] = least.minor = bytes;
  };
}
