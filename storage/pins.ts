/**
 * A pin asks the writer to keep one manifest, the log from it on, and every file in use then or since. It is an
 * object whose name says it all, so that one listing tells the writer what to keep:
 *
 *   pins/<epoch>-<number>-<logFrom>-<expiry, in ms since 1970>-<random id>
 *
 * 1. Read the latest manifest, and create a pin on it.
 * 2. List the manifests. If that one is still the latest, the pin holds: a writer lists the pins after it has made
 *    the next manifest, and before it deletes anything. If not, start over.
 * 3. Before the pin expires, create another with a later expiry. A pin that has once lapsed is never renewed.
 */

import { messageOf, SqlError, SqlState } from '../types/errors.ts';
import { type Clock, randomId } from './clock.ts';
import { encodeLog } from './log/format.ts';
import {
  BEGINNING,
  latestManifestName,
  type Manifest,
  manifestName,
  type Position,
  padded,
  readLatestManifest,
} from './manifest.ts';
import { type Store, StoreUnavailable } from './store.ts';

export const PINS = 'pins';
export const PIN_LIFETIME_MS = 5 * 60_000;
export const PIN_RENEWAL_MS = 60_000;
/** How far the writer's clock may be ahead of ours. We count a pin as lapsed that much sooner. */
const MAX_SKEW_MS = 60_000;
const MAX_ATTEMPTS = 100;

const NAME = /^pins\/(\d+)-(\d+)-(\d+)-(\d+)-[\da-f]+$/;

export interface PinName extends Position {
  readonly name: string;
  readonly expiresAt: number;
}

/** Objects that are not pins are passed over. */
export async function listPins(store: Store): Promise<PinName[]> {
  return (await store.list(PINS)).flatMap((name) => {
    const [epoch, number, logFrom, expiresAt] = NAME.exec(name)?.slice(1).map(Number) ?? [];
    return expiresAt === undefined ? [] : [{ name, epoch, number, logFrom, expiresAt }];
  });
}

/** The store may be read, but not written. */
export class PinRefused extends SqlError {
  constructor(cause: unknown) {
    super(SqlState.ioError, messageOf(cause));
  }
}

export class Pin {
  /** None, if the database has had no checkpoint. */
  readonly manifest: Manifest | undefined;
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #id: string;
  /** The objects that we may have made, oldest first. */
  readonly #names: string[] = [];
  #current: Pick<PinName, 'name' | 'expiresAt'> = { name: '', expiresAt: Infinity };
  #renewal: Promise<void> = Promise.resolve();
  #cancelRenewal = (): void => {};
  #isReleased = false;

  /** Pins the latest manifest, and renews the pin until `release`. */
  static async take(store: Store, clock: Clock): Promise<Pin> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const pin = new Pin(store, clock, await readLatestManifest(store));
      let holds = false;
      try {
        await pin.#extend();
        holds = (await latestManifestName(store)) === (pin.manifest && manifestName(pin.manifest));
      } finally {
        if (!holds) await pin.release();
      }
      if (holds) return pin.#keepRenewing();
    }
    throw new SqlError(SqlState.lockNotAvailable, `could not pin ${store.location}: checkpoints follow too quickly`, {
      hint: 'Give the server a longer --checkpoint-interval.',
    });
  }

  private constructor(store: Store, clock: Clock, manifest: Manifest | undefined) {
    this.manifest = manifest;
    this.#store = store;
    this.#clock = clock;
    this.#id = randomId(clock);
  }

  get hasLapsed(): boolean {
    return this.#hasLapsed(this.#current);
  }

  /** Throws unless the pin has held all along. Ask before taking a missing object for damage. */
  async check(): Promise<void> {
    if (!this.#hasLapsed(this.#current) && (await this.#store.get(this.#current.name))) return;
    const message = `the pin on ${this.#store.location} has lapsed, so the server may have deleted what it kept`;
    throw new SqlError(SqlState.snapshotTooOld, message, {
      hint: "Try again. A pin lapses if it cannot be renewed for some minutes, or if this machine's clock is behind the server's.",
    });
  }

  /** It does not fail: what cannot be deleted expires. */
  async release(): Promise<void> {
    this.#isReleased = true;
    this.#cancelRenewal();
    await this.#renewal;
    await this.#store.delete(this.#names.splice(0)).catch(() => {});
  }

  #hasLapsed({ expiresAt }: Pick<PinName, 'expiresAt'>): boolean {
    return this.#clock.now() >= expiresAt - MAX_SKEW_MS;
  }

  #keepRenewing(): this {
    if (this.#isReleased || this.#hasLapsed(this.#current)) return this;
    this.#cancelRenewal = this.#clock.after(PIN_RENEWAL_MS, () => {
      // A failure matters only if it goes on until the pin lapses, which `check` reports.
      this.#renewal = this.#renew()
        .catch(() => {})
        .then(() => void this.#keepRenewing());
    });
    return this;
  }

  /** The object before the newest stays for a round, as a listing may miss both one that comes and one that goes. */
  async #renew(): Promise<void> {
    await this.check();
    const previous = this.#current.name;
    await this.#extend();
    await this.#store.delete(this.#names.splice(0, this.#names.indexOf(previous)));
  }

  async #extend(): Promise<void> {
    const { epoch, number, logFrom } = this.manifest ?? BEGINNING;
    const expiresAt = Math.floor(this.#clock.now()) + PIN_LIFETIME_MS;
    const name = `${PINS}/${[epoch, number, logFrom, expiresAt].map(padded).join('-')}-${this.#id}`;
    this.#names.push(name);
    try {
      await this.#store.create(
        name,
        encodeLog('log', { database: this.manifest?.database ?? '', epoch, id: this.#id }, []),
      );
    } catch (error) {
      throw error instanceof StoreUnavailable ? error : new PinRefused(error);
    }
    if (!this.#hasLapsed(this.#current)) this.#current = { name, expiresAt };
  }
}
