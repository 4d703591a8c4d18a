/**
 * A manifest is a checkpoint: `manifests/<epoch>-<number>`, a header and one frame of JSON. The one with the
 * greatest name counts, so whatever a deposed writer still manages to store is outranked by its successor's.
 */

import { ByteReader, ByteWriter } from '../types/bytes.ts';
import { readHeader, readJsonFrame, writeHeader, writeJsonFrame } from './frame.ts';
import type { Roles } from './log/roles.ts';
import type { Version } from './lsm/lsm.ts';
import { MissingObject, type Store } from './store.ts';

export const MANIFESTS = 'manifests';
export const FILES = 'files';
const MAX_READ_ATTEMPTS = 10;

export interface Manifest {
  readonly database: string;
  readonly epoch: number;
  readonly number: number;
  /** It holds the effect of this step, and of all before. */
  readonly step: number;
  /** Log objects below this number hold no later step. */
  readonly logFrom: number;
  /** The numbers of the log objects that began an epoch. */
  readonly fences: readonly number[];
  readonly roles?: Roles;
  readonly version: Version;
}

/** Where a checkpoint stands among the others, and in the log. */
export type Position = Pick<Manifest, 'epoch' | 'number' | 'logFrom'>;

/** That of a database which has had no checkpoint yet: its log is all of it. */
export const BEGINNING: Position = { epoch: 0, number: 0, logFrom: 0 };

export function padded(number: number): string {
  return String(number).padStart(12, '0');
}

export function manifestName({ epoch, number }: Position): string {
  return `${MANIFESTS}/${padded(epoch)}-${padded(number)}`;
}

export function encodeManifest(manifest: Manifest): Buffer {
  const out = new ByteWriter();
  writeHeader('manifest', out);
  writeJsonFrame(manifest, out);
  return out.written();
}

export async function latestManifestName(store: Store): Promise<string | undefined> {
  return (await store.list(MANIFESTS)).sort().at(-1);
}

export async function readLatestManifest(store: Store): Promise<Manifest | undefined> {
  for (let attempt = 1; ; attempt++) {
    const name = await latestManifestName(store);
    if (name === undefined) return undefined;
    const bytes = await store.get(name);
    if (bytes) {
      const input = new ByteReader(bytes);
      readHeader('manifest', input, name);
      return readJsonFrame<Manifest>(input, name);
    }
    // A running writer may have replaced it since we listed it.
    if (attempt === MAX_READ_ATTEMPTS) throw new MissingObject(store, name);
  }
}
