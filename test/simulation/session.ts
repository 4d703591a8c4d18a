/** One client's connection. All that it is told is checked against the history, and then added to it. */

import { SqlError, SqlState } from '../../types/errors.ts';
import { Client } from '../support/engine.ts';
import { stateAfter, type Transaction } from './history.ts';
import { mayBeGone, type Query, type Relation, sourcesUnder } from './model.ts';
import { checkReaches, type Moment, probe } from './probe.ts';
import { byColumns } from './queries.ts';
import { check, INJECTED, Violation } from './world.ts';
import type { Writer } from './writer.ts';

export type Level = 'on' | 'local' | 'off';

/** A statement has failed, for a reason that the run has given it. */
export class Refusal extends Error {}

export class Session {
  readonly writer: Writer;
  /** The open one, if it writes. */
  transaction: Transaction | undefined;
  readonly #client: Client;
  readonly #name: string;
  #level: Level = 'on';
  /** Under REPEATABLE READ: what had been seen before its snapshot. */
  #floor: Moment | undefined;

  constructor(writer: Writer) {
    this.writer = writer;
    this.#client = new Client(writer.database);
    writer.world.count('sessions');
    this.#name = `session ${writer.world.totals.sessions}`;
  }

  /** Those that exist, as far as it knows. */
  get relations(): Relation[] {
    return stateAfter([...this.writer.seen, ...(this.transaction ? [this.transaction] : [])]).relations;
  }

  get isRepeatable(): boolean {
    return this.#floor !== undefined;
  }

  async run(sql: string): Promise<number[][]> {
    return (await this.#texts(sql)).map((row) => row.map(Number));
  }

  async commitAt(level: Level): Promise<void> {
    this.#level = level;
    await this.run(`SET synchronous_commit = ${level}`);
  }

  /** Runs `body` in a transaction block, and rolls back if it is refused or returns false. */
  async block(options: { writes: boolean; isRepeatable: boolean }, body: () => Promise<boolean>): Promise<void> {
    const { writer } = this;
    const begin = `BEGIN${options.isRepeatable ? ' ISOLATION LEVEL REPEATABLE READ' : ''}`;
    this.transaction = options.writes ? writer.scene.history.begin(writer) : undefined;
    this.#floor = options.isRepeatable ? this.#seen() : undefined;
    try {
      await this.run(this.transaction ? `${begin}; INSERT INTO journal VALUES (${this.transaction.id})` : begin);
      if ((await body()) && this.transaction) await this.#commit(this.transaction);
    } finally {
      this.transaction = undefined;
      this.#floor = undefined;
      if (this.#client.status !== 'I' && !writer.isStopping) await this.run('ROLLBACK');
    }
  }

  /** The first read of a writer, which shows what it has recovered. */
  async recover(): Promise<void> {
    const { writer } = this;
    const { history } = writer.scene;
    const rows = await this.run('CREATE TABLE IF NOT EXISTS journal (id bigint PRIMARY KEY); SELECT id FROM journal');
    const found = history.resolve(rows.flat());
    history.recover(writer, found);
    for (const transaction of found) writer.seen.add(transaction);
  }

  /** A view that is being built is read from its sources directly, and so not at the offsets that their counters give. */
  isReadable(relation: Relation): boolean {
    const sources = sourcesUnder([relation]);
    if (sources.length === 0) return true;
    // A standby that cannot read a source again goes back to what the checkpoint has of it.
    if (!this.writer.hasLed && this.writer.scene.outside.faultRate > 0) return false;
    const views = [relation, ...sources.map(({ counter }) => counter)].filter(({ kind }) => kind !== 'TABLE');
    return !this.transaction && views.every(({ name }) => this.writer.built.has(name));
  }

  /** Returns the names of all views, built or not. */
  async lookAtViews(): Promise<string[]> {
    const views = await this.#texts('SELECT name, state FROM freshet.views');
    for (const [name, state] of views) if (state === 'running') this.writer.built.add(name);
    return views.map(([name]) => name);
  }

  async read(queries: readonly Query[], isOrdered: boolean): Promise<void> {
    const { writer, transaction: own } = this;
    const { sql, verify } = probe(queries);
    const floor = this.#floor ?? this.#seen();
    const rows = await this.run(isOrdered ? `${sql} ORDER BY 1, 2, 3, 4` : sql);
    const isSorted = rows.every((row, i) => i === 0 || byColumns(rows[i - 1], row) <= 0);
    check(isSorted || !isOrdered, () => `rows are out of order: ${rows.join(' | ')}`);
    const moment = verify(rows, writer.scene.history, own);
    checkReaches('a read', moment, floor);
    for (const transaction of moment.transactions) {
      const isPossible = !writer.hasLed || transaction.writer === writer || writer.seen.has(transaction);
      check(isPossible, () => `transaction ${transaction.id} has appeared after the start of ${writer.name}`);
      if (transaction !== own) writer.seen.add(transaction);
    }
    if (!writer.hasLed) writer.scene.history.promise(moment.transactions, 'store');
    this.#noteRead(moment);
    writer.world.count(writer.hasLed ? 'checked reads' : 'checked reads on standbys');
  }

  async checkpoint(): Promise<void> {
    const { transactions } = this.#seen();
    await this.run('CHECKPOINT');
    this.writer.scene.history.promise(transactions, 'store');
  }

  async flush(): Promise<void> {
    const { history, delivered } = this.writer.scene;
    const { relations } = this;
    const read = new Map(sourcesUnder(relations).map((source) => [source, source.topic.ends]));
    const floor = { ...this.#seen(), read };
    await this.run('FLUSH');
    history.promise(floor.transactions, 'store');
    this.#noteRead({ read: new Map([...read].filter(([source]) => !mayBeGone(source))) });
    for (const sink of relations.filter((relation) => relation.kind === 'SINK' && !mayBeGone(relation)))
      checkReaches(`after FLUSH, the target of ${sink.name}`, delivered.get(sink), floor);
    this.writer.world.count('flushes');
  }

  close(): void {
    this.#client.close();
  }

  async #commit(transaction: Transaction): Promise<void> {
    const { writer } = this;
    const { history, writers } = writer.scene;
    const heir = writers.find(({ hasLed, epoch }) => hasLed && epoch > writer.epoch);
    history.send(transaction);
    await this.run('COMMIT');
    check(!heir || this.#level !== 'on', () => `${writer.name} acknowledged a commit after ${heir.name} had fenced it`);
    writer.seen.add(transaction);
    if (this.#level === 'on') history.promise([transaction], 'store');
    if (this.#level === 'local') history.promise([transaction], 'disk');
    writer.world.count('commits');
  }

  #seen(): Moment {
    return { transactions: new Set(this.writer.seen), read: new Map(this.writer.read) };
  }

  #noteRead({ read }: Moment): void {
    for (const [source, offsets] of read) {
      const before = this.writer.read.get(source) ?? offsets;
      this.writer.read.set(
        source,
        offsets.map((offset, partition) => Math.max(offset, before[partition])),
      );
    }
  }

  async #texts(sql: string): Promise<string[][]> {
    const { writer } = this;
    if (writer.isStopping) throw new Refusal();
    writer.note(`${this.#name}: ${sql}`);
    try {
      const { rows, tag } = await this.#client.run(sql);
      writer.note(`${this.#name} gets ${tag} ${rows.join(' | ')}`);
      return rows;
    } catch (error) {
      writer.note(`${this.#name} gets ${error.code}: ${error.message}`);
      if (!this.#isExcused(error)) throw new Violation(`${sql} failed: ${error.message}`, { cause: error });
      writer.world.count('refused statements');
      throw new Refusal(error.code);
    }
  }

  #isExcused(error: unknown): boolean {
    const { writer } = this;
    if (!(error instanceof SqlError)) return false;
    if (error.code === SqlState.deadlockDetected) return this.transaction !== undefined;
    if (error.code === SqlState.serializationFailure) return this.#floor !== undefined;
    // A view that reads a source is not built again unasked.
    if (error.code === SqlState.dependentObjectsStillExist) {
      const reader = writer.scene.relations.get(/: materialized view "(\w+)"/.exec(error.message)?.[1]);
      return reader?.inputs.some(({ kind }) => kind === 'SOURCE') === true;
    }
    if (error.code === SqlState.undefinedTable || error.code === SqlState.undefinedObject) {
      const relation = writer.scene.relations.get(/"(\w+)"/.exec(error.message)?.[1]);
      return relation !== undefined && mayBeGone(relation);
    }
    const isShutOut = writer.isStopping && (error.code === SqlState.adminShutdown || error.code === SqlState.ioError);
    // A shutdown closes its session under it, and with that go the files that it has spilled.
    if (writer.isStopping && error.message.includes('is missing from the store')) return true;
    return isShutOut || error.message.includes(INJECTED) || writer.isDeposedBy(error);
  }
}
