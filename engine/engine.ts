/** What all the sessions of one database share. */

import type { Scratch } from '../executor/spill/scratch.ts';
import type { Clock } from '../storage/clock.ts';
import type { Lsm } from '../storage/lsm/lsm.ts';
import type { Storage } from '../storage/storage.ts';
import type { SqlError } from '../types/errors.ts';
import type { Following } from './following.ts';
import type { Links } from './links.ts';
import type { Values } from './settings.ts';
import type { Specs } from './specs.ts';
import type { StatementCache } from './statement-cache.ts';
import type { Stepper } from './steps/stepper.ts';
import type { Locks } from './transactions/locks.ts';
import type { Sequences } from './transactions/sequences.ts';
import type { Tuning } from './tuning.ts';

export interface Engine {
  readonly storage: Storage;
  readonly lsm: Lsm;
  readonly scratch: Scratch;
  readonly stepper: Stepper;
  readonly links: Links;
  readonly specs: Specs;
  readonly locks: Locks;
  readonly sequences: Sequences;
  readonly statements: StatementCache;
  /** By process id. */
  readonly sessions: ReadonlyMap<number, { readonly login: number; cancel(): void; terminate(cause: SqlError): void }>;
  readonly clock: Clock;
  readonly tuning: Tuning;
  /** For as long as this is a standby. */
  following(): Following | undefined;
  /** Resolves when it is no longer one, or has stopped. */
  promote(): Promise<void>;
  /** The values of the settings that are the server's, and not a session's. */
  settings(): Values;
  /** Settles as `work` does, or fails if the engine stops first. */
  unlessStopped<T>(work: Promise<T>): Promise<T>;
  newObjectId(): number;
  /** The first of `count` row ids that have never been used. */
  newRowIds(count: number): number;
}
