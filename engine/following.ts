/**
 * What a standby does in place of the step loop. It does the primary's steps again as the log brings them. Its own state
 * cannot be mixed with the primary's files, so at each new checkpoint it starts over from that, unseen by its readers.
 * One that cannot keep up skips ahead in the same way, so it is never much more than a checkpoint behind.
 *
 * A promotion:
 * 1. Fences the primary, while the step at hand ends.
 * 2. Does the last steps, from a newer checkpoint if there is one. A source's may be put off, as after a crash.
 * 3. Starts the step loop.
 */

import { type Manifest, manifestName } from '../storage/manifest.ts';
import type { Standby } from '../storage/standby.ts';
import type { Storage } from '../storage/storage.ts';
import { type Deferred, deferred } from '../types/deferred.ts';
import type { Stepper } from './steps/stepper.ts';

export class Following {
  /** Readers see all that the store had at this time. */
  levelAt = 0;
  isPromoting = false;
  #isStopped = false;
  readonly #storage: Storage;
  readonly #standby: Standby;
  readonly #stepper: Stepper;
  readonly #loop: Promise<void>;
  #turn: Deferred | undefined;

  constructor(storage: Storage, standby: Standby, stepper: Stepper, onFailure: (cause: unknown) => void) {
    this.#storage = storage;
    this.#standby = standby;
    this.#stepper = stepper;
    this.levelAt = standby.readAt;
    this.#loop = this.#run();
    this.#loop.catch(onFailure);
  }

  /** Resolves when readers see all that the store has now, or the following has ended. */
  async catchUp(): Promise<void> {
    const step = await this.#standby.readAll();
    const { feeds } = this.#stepper.network;
    const isShort = (): boolean => [...feeds.values()].some(({ isOwing, error }) => isOwing && !error);
    while ((this.#stepper.published.step < step || isShort()) && !this.#isStopped) {
      this.#turn ??= deferred();
      await this.#turn.promise;
    }
  }

  async promote(): Promise<void> {
    const [storage, stepper] = [this.#storage, this.#stepper];
    this.isPromoting = true;
    this.stop();
    const [{ base, records, lead }] = await Promise.all([storage.fence(this.#standby), this.#loop]);
    const { step } = stepper.published;
    if (nameOf(base) !== nameOf(storage.base)) await stepper.load({ base, records }, () => true);
    else
      await stepper.redo(
        records.filter((record) => record.step > step),
        () => true,
      );
    lead();
    stepper.lead();
  }

  /** Stops, and deletes its pins. */
  leave(): Promise<void> {
    this.stop();
    return this.#standby.leave();
  }

  stop(): void {
    this.#isStopped = true;
    this.#standby.stop();
    this.#turn?.resolve();
  }

  async #run(): Promise<void> {
    const [storage, standby, stepper] = [this.#storage, this.#standby, this.#stepper];
    await storage.tend();
    while (!this.#isStopped) {
      const [{ base, readAt }, { step }] = [standby, stepper.published];
      const records = standby.recordsAfter(step);
      const isOutdated = (): boolean => this.#isStopped || standby.base !== base;
      // A reader that has had to start over may not be back at the step that is shown.
      if (base !== storage.base && standby.log.lastStep >= step) {
        await stepper.load(
          { base, records: standby.recordsAfter(0).filter((record) => record.step <= step) },
          () => this.#isStopped,
        );
        await storage.tend();
      } else if (records.length > 0) {
        await stepper.redo(records, isOutdated, isOutdated);
        if (!isOutdated()) this.levelAt = readAt;
      } else {
        this.levelAt = readAt;
        await standby.news();
      }
      this.#turn?.resolve();
      this.#turn = undefined;
    }
  }
}

function nameOf(manifest: Manifest | undefined): string | undefined {
  return manifest && manifestName(manifest);
}
