/**
 * The course of one run, on machines that share a store:
 *
 * 1. For some rounds, clients work, and trouble comes in the middle of it. There may be a standby.
 * 2. The faults stop. All that was begun must end, and one writer must be left, with every view and sink right.
 * 3. Another starts from the store alone, and must find the same. It drops everything, which must empty the store.
 */

import { PIN_LIFETIME_MS } from '../../storage/pins.ts';
import { SqlState } from '../../types/errors.ts';
import { SimulatedDisk } from './disk.ts';
import { checkNoGarbage, checkNoRows } from './garbage.ts';
import { Scene } from './scene.ts';
import { Session } from './session.ts';
import { Standby } from './standby.ts';
import { drop, randomStatement } from './statements.ts';
import { MAX_FLIGHT_MS } from './store.ts';
import { admit, audit, work } from './workload.ts';
import { check, type World } from './world.ts';
import { Writer } from './writer.ts';

const MAX_STALL_MS = 20_000;
const MAX_OUTAGE_MS = 60_000;
/** By then the last request has arrived, and a writer that is fenced has looked. */
const SETTLE_MS = MAX_STALL_MS + MAX_FLIGHT_MS + 10_000;

/** Trouble comes just after one of these, as the moments between two durable writes are too short to hit by time. */
const CUES = [
  'commits',
  'disk writes',
  'disk syncs',
  'stored in log',
  'stored in files',
  'stored in manifests',
  'deleted objects',
  'sink commits',
];

export class Story {
  readonly #world: World;
  readonly #scene: Scene;
  /** The first is that of the machine in use. */
  readonly #disks: SimulatedDisk[];
  readonly #admissions = new Map<Writer, Promise<void>>();
  #standby: Standby | undefined;
  readonly #clients: Promise<unknown>[] = [];

  constructor(world: World) {
    this.#world = world;
    this.#scene = new Scene(world);
    this.#disks = [new SimulatedDisk(world), new SimulatedDisk(world)];
  }

  async tell(): Promise<void> {
    for (let left = this.#world.chance.between(3, 6); left > 0; left--) await this.#round();
    const survivor = await this.#calmDown();
    await this.#inspect(survivor, randomStatement);
    await checkNoGarbage(survivor);
    survivor.shutDown();
    await survivor.exited;

    this.#disks[0] = new SimulatedDisk(this.#world);
    const last = this.#writer();
    await this.#admissions.get(last);
    const session = await this.#inspect(last, async (dropper) => {
      for (const relation of dropper.relations) if (relation.inputs.length === 0) await drop(dropper, relation);
    });
    await session.run('DROP TABLE journal');
    checkNoRows(await checkNoGarbage(last));
  }

  /** The one on the machine in use, which is started if there is none. */
  #writer(): Writer {
    const [disk] = this.#disks;
    const writer = this.#scene.living.find((living) => living.disk === disk) ?? new Writer(this.#scene, disk);
    if (!this.#admissions.has(writer)) this.#admissions.set(writer, admit(writer).catch(this.#world.fail));
    return writer;
  }

  #employ(writer: Writer, actionCount: number): void {
    const done = this.#admissions.get(writer).then(() => work(writer, actionCount));
    this.#clients.push(Promise.race([done.catch(this.#world.fail), writer.exited]));
  }

  async #round(): Promise<void> {
    const world = this.#world;
    const { chance } = world;
    const writer = this.#writer();
    const actionCount = chance.between(6, 14);
    const hasDatabase = world.totals['checked reads'] > 0;
    if (hasDatabase && !this.#standby?.process.isAlive && chance.odds(0.35)) this.#standby = new Standby(this.#scene);
    this.#employ(writer, actionCount);
    // Without this wait, the trouble may well meet a writer that is still starting.
    if (chance.odds(0.85))
      await Promise.race([world.until('actions', actionCount - chance.below(4), 60_000), writer.exited]);
    await world.until(chance.pick(CUES), 1, chance.delay(3000));
    await world.sleep(chance.pick([0, chance.delay(50)]));
    if (!writer.isAlive) return;
    await chance.weighted([
      [6, () => this.#crash(writer)],
      [3, () => this.#takeOver(writer)],
      [this.#standby?.process.isAlive ? 8 : 0, () => this.#promote(writer)],
      [1, () => this.#shutDown(writer)],
      [1, () => this.#cutOffStore()],
      [1, () => this.#spoilDisk(writer)],
    ])();
  }

  #crash(writer: Writer): void {
    const world = this.#world;
    const loss = world.chance.pick(['process', 'power', 'power', 'disk']);
    world.note(`crash, with the loss of the ${loss}`);
    world.count('crashes');
    writer.kill();
    if (loss === 'power') writer.disk.losePower();
    if (loss === 'disk') this.#disks[0] = new SimulatedDisk(world);
  }

  /** The old writer is not told, and its clients go on. */
  #takeOver(old: Writer): void {
    const world = this.#world;
    world.note('takeover');
    world.count('takeovers');
    if (world.chance.odds(0.5)) old.stall(world.chance.fraction() * MAX_STALL_MS);
    this.#employ(old, world.chance.between(2, 6));
    this.#disks.reverse();
    this.#scene.living.find(({ disk }) => disk === this.#disks[0])?.kill();
  }

  /** The old writer may be alive, stalled or dead. Whichever was deposed may then be started again. */
  #promote(old: Writer): void {
    const [world, scene, standby] = [this.#world, this.#scene, this.#standby];
    const heir = standby.process;
    this.#standby = undefined;
    this.#employ(old, world.chance.between(2, 6));
    world.chance.pick([() => {}, () => old.stall(world.chance.fraction() * MAX_STALL_MS), () => old.kill()])();
    this.#disks.splice(0, 2, heir.disk, this.#disks[0]);
    const promoted = standby.promote().then(() => {
      const deposed = scene.writers.find((writer) => writer.hasLed && writer.epoch === heir.epoch - 1);
      const mayReturn = deposed && !deposed.node.isStandby && !this.#standby?.process.isAlive;
      if (mayReturn && !world.isCalm && world.chance.odds(0.5)) this.#standby = new Standby(scene, deposed.node.name);
    });
    this.#admissions.set(heir, promoted.then(() => admit(heir)).catch(world.fail));
  }

  async #shutDown(writer: Writer): Promise<void> {
    if (!writer.database || writer.isStopping) return;
    writer.after(0, () => writer.isStopping || writer.shutDown());
    await writer.exited;
    await this.#world.sleep(0);
  }

  #cutOffStore(): void {
    this.#world.note('the store goes down');
    this.#world.count('outages');
    this.#scene.store.goDown(this.#world.chance.delay(MAX_OUTAGE_MS));
  }

  #spoilDisk({ disk }: Writer): void {
    disk.fault = this.#world.chance.pick(['full', 'fsync'] as const);
  }

  async #calmDown(): Promise<Writer> {
    const world = this.#world;
    world.note('the faults stop');
    world.isCalm = true;
    await Promise.all(this.#clients);
    this.#standby?.process.kill();
    const hasPins = this.#scene.writers.some(({ node }) => node.isStandby);
    await world.sleep(SETTLE_MS + (hasPins ? PIN_LIFETIME_MS : 0));
    const { living } = this.#scene;
    check(living.length <= 1, () => `${living.map(({ name }) => name)} all go on as writers`);
    const survivor = living[0] ?? this.#writer();
    await this.#admissions.get(survivor);
    return survivor;
  }

  /** With no faults and no other client, nothing may be refused, but for a replacement that a dependent rules out. */
  async #inspect(writer: Writer, change: (session: Session) => Promise<void>): Promise<Session> {
    const session = new Session(writer);
    await session.read([], false);
    await session.flush();
    await audit(session);
    const writing = { writes: true, isRepeatable: false };
    try {
      await session.block(writing, () => change(session).then(() => true));
    } catch (error) {
      if (error.message !== SqlState.dependentObjectsStillExist) throw error;
      // A writer looks for what earlier ones have left only once it has something to checkpoint.
      await session.block(writing, async () => true);
    }
    return session;
  }
}
