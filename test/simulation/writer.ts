/** One life of the server: the real engine in a simulated process, from its start until it exits or is killed. */

import { type DatabaseOptions, type OpenDatabase, openDatabase } from '../../engine/database.ts';
import type { Node } from '../../storage/log/roles.ts';
import { fileTail } from '../../storage/log/tail.ts';
import { merge } from '../../storage/lsm/merge.ts';
import { deferred } from '../../types/deferred.ts';
import { SqlState } from '../../types/errors.ts';
import { TINY } from '../support/engine.ts';
import { MemoryStore } from '../support/memory-store.ts';
import { DIVIDED, workersHere } from '../support/workers.ts';
import type { Chance } from './chance.ts';
import type { Offsets } from './connectors.ts';
import type { SimulatedDisk } from './disk.ts';
import type { Transaction } from './history.ts';
import type { Relation } from './model.ts';
import type { Scene } from './scene.ts';
import { INJECTED, Process, Violation } from './world.ts';

export const MAX_CHECKPOINT_INTERVAL_MS = 10_000;

/** Each start has settings of its own, as none may change an answer. */
function randomSettings(chance: Chance): Pick<DatabaseOptions, 'tuning' | 'checkpointIntervalMs'> {
  const tinyShare = chance.pick([0, 0.3, 0.7, 1]);
  const tuning = Object.entries({ ...TINY, replayBytes: 2000 })
    .filter(() => chance.odds(tinyShare))
    .map(([key, tiny]) => [key, tiny * chance.pick([1, 1, 4, 16])]);
  const workers = chance.odds(0.5) && {
    ...DIVIDED,
    workers: chance.between(2, 4),
    maxSmallSteps: chance.pick([0, 3, 1000]),
  };
  return {
    tuning: { ...Object.fromEntries(tuning), ...workers },
    checkpointIntervalMs: chance.pick([200, 2000, MAX_CHECKPOINT_INTERVAL_MS]),
  };
}

export class Writer extends Process {
  readonly scene: Scene;
  readonly disk: SimulatedDisk;
  /** It never settles if the start fails. */
  readonly opened: Promise<void>;
  database: OpenDatabase | undefined;
  isStopping = false;
  /** It has been the primary. */
  hasLed = false;
  readonly node: Node;
  /** What its clients have been shown, and so must be shown from now on. */
  readonly seen = new Set<Transaction>();
  readonly read = new Map<Relation, Offsets>();
  /** The names of the views that it has said are built. */
  readonly built = new Set<string>();
  readonly #exit = deferred();

  constructor(scene: Scene, disk: SimulatedDisk, node?: Partial<Node>) {
    super(scene.world, `w${scene.writers.length + 1}`);
    this.scene = scene;
    this.disk = disk;
    this.node = { name: this.name, isStandby: false, ...node };
    scene.writers.push(this);
    this.opened = new Promise((resolve) => this.#open().then(resolve, (cause) => this.#stop(cause, true)));
  }

  get exited(): Promise<void> {
    return this.#exit.promise;
  }

  get epoch(): number {
    return this.scene.store.epochs.get(this) ?? 0;
  }

  /** Another has fenced it, or has asked it to stop. */
  get isDeposed(): boolean {
    return this.epoch > 0 && this.scene.writers.some(({ epoch }) => epoch > this.epoch);
  }

  /** The next epoch may have been begun without its disk, and so without the commits that were only there. */
  get wasSucceededElsewhere(): boolean {
    return this.scene.store.claimants.some(
      ({ epoch, process }) => epoch === this.epoch + 1 && process.disk !== this.disk,
    );
  }

  kill(): void {
    this.note('is gone');
    this.isAlive = false;
    this.#exit.resolve();
  }

  /** As on SIGTERM. */
  shutDown(): void {
    const seen = [...this.seen];
    this.note('shuts down');
    this.isStopping = true;
    this.database
      .close()
      .then(
        () => {
          this.scene.history.promise(seen, 'store');
          this.after(0, () => this.kill());
        },
        (cause) => this.#stop(cause, false),
      )
      .catch(this.world.fail);
  }

  /** Whether being deposed accounts for an error. Its successor may have deleted its files, and written to its sinks. */
  isDeposedBy(error): boolean {
    return (
      this.isDeposed &&
      /another writer has taken over|is missing from the store|holds later changes/.test(error.message)
    );
  }

  async #open(): Promise<void> {
    const { store, outside } = this.scene;
    const settings = randomSettings(this.world.chance);
    this.note(`starts with ${JSON.stringify(settings)}`);
    this.database = await openDatabase({
      ...settings,
      merge,
      startWorker: workersHere((deliver) => this.after(this.world.chance.delay(1), deliver)),
      clock: this,
      node: this.node,
      store: store.reach(this),
      connectors: outside.reach(this),
      tail: fileTail('log', this.disk.mount(this)),
      scratch: new MemoryStore(),
      logFolder: 'log',
      memoryBytes: 2 ** 28,
      logger: {
        info() {},
        warn: (message) => this.note(`warns: ${message}`),
        error: (message) => this.isDeposedBy({ message }) || this.world.fail(new Violation(message)),
      },
    });
    this.hasLed = !this.database.isStandby();
    // A promotion has overtaken its start.
    if (!this.hasLed && this.node.name === this.name && !this.node.isStandby && this.isDeposed) {
      this.isStopping = true;
      return new Promise(() => this.kill());
    }
    this.note(`is open in epoch ${this.epoch}`);
    this.world.count('starts');
    void this.database.failure.then((cause) => this.#stop(cause, false));
  }

  /** Only a failing disk or a successor may stop a writer that is open. A failing store may spoil a start or a shutdown. */
  #stop(cause, isOpening: boolean): void {
    const isInjected =
      cause.message.includes(INJECTED) &&
      (isOpening ||
        /^(could not write the log's tail|stopped without a checkpoint)/.test(cause.message) ||
        cause.code !== SqlState.ioError);
    if (!isInjected && !this.isDeposedBy(cause)) this.world.fail(cause);
    if (!isInjected) this.world.count('writers fenced');
    this.note(`stops: ${cause.message}`);
    this.isStopping = true;
    this.after(this.world.chance.delay(100), () => this.kill());
  }
}
