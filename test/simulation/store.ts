/** An object store across a network: slow, out of order, and failing in each way that leaves the caller in doubt. */

import { crc32 } from 'node:zlib';
import { decodeLog } from '../../storage/log/format.ts';
import { MissingObject, type OpenObject, type Store, StoreUnavailable } from '../../storage/store.ts';
import { INJECTED, type Process, type World } from './world.ts';

const TIMEOUT_MS = 3000;
/** A request that has timed out may still arrive, up to this long after it was sent. */
export const MAX_FLIGHT_MS = 2 * TIMEOUT_MS;

export interface StoredObject {
  readonly bytes: Buffer;
  readonly maker: Process;
  readonly madeAt: number;
  /** Its maker had given up on the request. */
  readonly isLate: boolean;
}

export class SimulatedStore {
  readonly objects = new Map<string, StoredObject>();
  /** For each process, the epoch in the last log object or claim that it has stored. */
  readonly epochs = new Map<Process, number>();
  /** A promotion that fails halfway starts over, so a process may have had several. */
  readonly claimants: { readonly epoch: number; readonly process: Process }[] = [];
  lastWriteAt = 0;
  readonly #world: World;
  readonly #maxDelayMs: number;
  readonly #faultRate: number;
  /** Like a folder, it can be written in place. */
  readonly #isLocal: boolean;
  #downUntil = 0;

  constructor(world: World) {
    this.#world = world;
    this.#maxDelayMs = world.chance.pick([1, 10, 60, 300]);
    this.#faultRate = world.chance.pick([0, 0.005, 0.02, 0.06]);
    this.#isLocal = world.chance.odds(0.5);
  }

  goDown(ms: number): void {
    this.#downUntil = this.#world.elapsedMs + ms;
  }

  /** The store as one process sees it. */
  reach(process: Process): Store {
    const call = <T>(what: string, effect: (isLate: boolean) => T) => this.#call(store, process, what, effect);
    const store: Store = {
      location: 'the store',
      isLocal: this.#isLocal,
      openInPlace: (name) =>
        call(`open ${name}`, (): OpenObject | undefined => {
          const object = this.objects.get(name);
          return (
            object && {
              write: (offset, bytes) => call(`write ${name} at ${offset}`, () => this.overwrite(object, offset, bytes)),
              byteAt: (offset) => call(`read ${name} at ${offset}`, () => object.bytes[offset]),
              async close() {},
            }
          );
        }),
      get: (name) =>
        call(`get ${name}`, () => (this.objects.has(name) ? Buffer.from(this.objects.get(name).bytes) : undefined)),
      read: (name, offset, length) =>
        call(`read ${name} ${offset}+${length}`, () => {
          const bytes = this.objects.get(name)?.bytes;
          if (!bytes || offset + length > bytes.length) throw new MissingObject(store, name);
          return Buffer.from(bytes.subarray(offset, offset + length));
        }),
      create: (name, given) => {
        const bytes = Buffer.from(given);
        return call(`create ${name} crc ${crc32(bytes)}`, (isLate) =>
          this.create(name, { bytes, maker: process, madeAt: this.#world.elapsedMs, isLate }),
        );
      },
      list: (folder) =>
        call(`list ${folder}`, () =>
          [...this.objects.keys()].filter((name) => name.startsWith(`${folder}/`)).reverse(),
        ),
      // Each name fares on its own, so a delete that fails may have done any part of its work.
      delete: async (names) => {
        await Promise.all(names.map((name) => call(`delete ${name}`, () => this.#delete(name))));
      },
      async close() {},
    };
    return store;
  }

  create(name: string, object: StoredObject): boolean {
    if (this.objects.has(name)) return this.objects.get(name).bytes.equals(object.bytes);
    const [folder] = name.split('/');
    this.objects.set(name, object);
    this.lastWriteAt = object.madeAt;
    const epoch = folder === 'log' || folder === 'claims' ? decodeLog('log', object.bytes, name).writer.epoch : 0;
    if (epoch > (this.epochs.get(object.maker) ?? 0)) {
      this.epochs.set(object.maker, epoch);
      this.claimants.push({ epoch, process: object.maker });
    }
    this.#world.count(`stored in ${folder}`);
    return true;
  }

  overwrite(object: StoredObject, offset: number, bytes: Buffer): void {
    bytes.copy(object.bytes, offset);
    this.#world.count('writes in place');
  }

  #delete(name: string): void {
    if (this.objects.delete(name)) this.#world.count('deleted objects');
  }

  async #call<T>(store: Store, process: Process, what: string, effect: (isLate: boolean) => T): Promise<T> {
    const world = this.#world;
    const isDown = !world.isCalm && world.elapsedMs < this.#downUntil;
    const perform = (isLate = false): T => {
      process.note(what);
      return effect(isLate);
    };
    if (!isDown && !world.strikes(this.#faultRate)) return process.request(this.#maxDelayMs, perform);

    const fault = isDown ? '503' : world.chance.pick(['500', '503', 'lost reply', 'lost reply', 'timeout']);
    const unheard = (delayMs: number, isLate: boolean): void =>
      void world.after(delayMs, () => (async () => perform(isLate))().catch(() => {}));
    world.count('store faults');
    if (fault === 'timeout') {
      const flightMs = world.chance.fraction() * MAX_FLIGHT_MS;
      unheard(flightMs, flightMs > TIMEOUT_MS);
      await process.sleep(TIMEOUT_MS);
    } else {
      const delayMs = world.chance.delay(this.#maxDelayMs);
      if (fault === 'lost reply') unheard(delayMs, false);
      await process.sleep(delayMs + world.chance.delay(this.#maxDelayMs));
    }
    process.note(`${what}: ${fault}`);
    throw new StoreUnavailable(store, `${INJECTED} ${fault}`);
  }
}
