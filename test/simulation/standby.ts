/** What clients do with a standby: they read, also from snapshots that they hold for long, and then promote it. */

import { Client } from '../support/engine.ts';
import { SimulatedDisk } from './disk.ts';
import type { Scene } from './scene.ts';
import { Session } from './session.ts';
import { read, unlessRefused } from './workload.ts';
import { check } from './world.ts';
import { Writer } from './writer.ts';

export class Standby {
  readonly process: Writer;
  /** Resolves once it has a database with a journal. */
  readonly #ready: Promise<void>;
  readonly #reading: Promise<void>;
  #isPromoting = false;

  /** Without a name, it is started as a standby. With one, as the primary that it was. */
  constructor(scene: Scene, deposedName?: string) {
    const node = deposedName ? { name: deposedName } : { isStandby: true };
    this.process = new Writer(scene, new SimulatedDisk(scene.world), node);
    this.#ready = this.process.opened.then(() => this.#awaitJournal());
    this.#reading = this.#ready.then(() => this.#read()).catch(scene.world.fail);
  }

  /** Its readers go on meanwhile. It never resolves if the process is stopped first. */
  async promote(): Promise<void> {
    const { process } = this;
    await this.#ready;
    await process.sleep(0);
    this.#isPromoting = true;
    process.startedAt = process.world.elapsedMs;
    process.note('is told to take over');
    const rows = await new Client(process.database).rows('SELECT pg_promote(true, 3600)').catch((error) => {
      check(
        process.isDeposed || process.isStopping || error.code === '57P01',
        () => `pg_promote failed: ${error.stack}`,
      );
      return new Promise(() => {});
    });
    check(`${rows}` === 't', () => 'pg_promote has given up');
    await this.#reading;
    process.hasLed = true;
    process.read.clear();
    process.built.clear();
    process.world.count('promotions');
  }

  async #awaitJournal(): Promise<void> {
    const { process } = this;
    check(!process.hasLed, () => `${process.name} has taken the store, and should be a standby`);
    const client = new Client(process.database);
    while ((await client.rows("SELECT FROM pg_class WHERE relname = 'journal'")).length === 0) await process.sleep(500);
  }

  async #read(): Promise<void> {
    const { process } = this;
    const session = new Session(process);
    while (!this.#isPromoting && !process.isStopping) {
      await unlessRefused(session.read([], false).then(() => read(session)));
      await process.sleep(process.world.chance.delay(3000));
    }
    session.close();
  }
}
