/** Flushing and compacting are one job: for each of some tables, merge runs and layers into one new layer. */

import { asBuffer, ByteWriter } from '../../types/bytes.ts';
import type { Soon } from '../../types/deferred.ts';
import { writeHeader } from '../frame.ts';
import { BlockCache, type Files } from './block-cache.ts';
import type { Cursor } from './cursor.ts';
import { Run } from './run.ts';
import { type Layer, type NewSegment, type Segment, SegmentWriter } from './segment.ts';
import { Tree } from './tree.ts';

/** Plain data, so that it can go to another thread. */
export interface MergeTask {
  /** Newest first. */
  readonly runs: readonly Uint8Array[];
  readonly layers: readonly Layer[];
  /** Nothing older lies beneath, so a DELETE has nothing left to hide. */
  readonly isBottom: boolean;
}

export interface MergeJob {
  readonly tasks: readonly MergeTask[];
  /** Before compression. It bounds the index and filter that a cold read must fetch. */
  readonly segmentBytes: number;
  readonly fileBytes: number;
}

export interface MergeFiles {
  readonly read: Files['read'];
  /** Stores a new file durably, and returns its name. The bytes are the caller's again afterwards. */
  write(bytes: Buffer): Promise<string>;
}

/** Returns a layer, perhaps empty, for each task. */
export type Merge = (job: MergeJob, files: MergeFiles) => Promise<Layer[]>;

/** A file is built in shared memory, so that the thread which stores it needs no copy. The buffers are used again. */
const spareBuffers: Buffer[] = [];
/** Room for indexes and filters. A file that outgrows its buffer moves to a private one. */
const BUFFER_SHARE = 1.125;
const FULL_SHARE = 1.0625;

export const merge: Merge = async (job, files) => {
  const size = Math.ceil(job.fileBytes * BUFFER_SHARE);
  const spare = spareBuffers.pop();
  const buffer = spare?.length === size ? spare : Buffer.from(new SharedArrayBuffer(size));
  const layers = await mergeInto(new ByteWriter(buffer), job, files);
  spareBuffers.push(buffer);
  return layers;
};

async function mergeInto(file: ByteWriter, job: MergeJob, files: MergeFiles): Promise<Layer[]> {
  const cache = new BlockCache(files, { blockBytes: 0, indexBytes: 0 });
  const layers = job.tasks.map((): Segment[] => []);
  let unstored: { task: number; segment: NewSegment }[] = [];

  async function storeFile(): Promise<void> {
    const fileBytes = file.length;
    const name = await files.write(file.written());
    for (const { task, segment } of unstored) layers[task].push({ ...segment, file: name, fileBytes });
    unstored = [];
    file.length = 0;
    writeHeader('file', file);
  }

  writeHeader('file', file);
  for (const [task, { runs, layers: inputs, isBottom }] of job.tasks.entries()) {
    const sources = runs.map((bytes) => new Run(asBuffer(bytes)));
    const cursor = new Tree(sources, inputs, cache).scan({}, !isBottom);
    const writer = new SegmentWriter(file);
    for (let more = await cursor.next(); more; ) {
      more = await fillSegment(writer, cursor, job.segmentBytes);
      unstored.push({ task, segment: writer.finish(!more) });
      if (file.length + job.segmentBytes > job.fileBytes * FULL_SHARE) await storeFile();
    }
  }
  if (unstored.length > 0) await storeFile();
  return layers;
}

/** Adds the cursor's entry and those after it, up to `maxBytes`. Returns whether the cursor is at one that is left. */
function fillSegment(writer: SegmentWriter, cursor: Cursor, maxBytes: number): Soon<boolean> {
  while (writer.entryBytes < maxBytes) {
    writer.add(cursor.bytes, cursor.entry, cursor.weight);
    const moved = cursor.next();
    if (moved === false) return false;
    if (moved !== true) return moved.then((found) => found && fillSegment(writer, cursor, maxBytes));
  }
  return true;
}
