/** A session's place in the life of its transaction: implicit, inside BEGIN, or failed, with its savepoints. */

import { Access } from '../../catalog/access.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Definition } from '../../catalog/definition.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { owned } from '../access/ownership.ts';
import type { Engine } from '../engine.ts';
import type { SessionSettings, SettingsMark } from '../session-settings.ts';
import { needsWording, wordingOf } from '../statements/wording.ts';
import type { Commit } from '../steps/record.ts';
import type { Check, Durability } from '../steps/stepper.ts';
import { type Isolation, type Mark, Transaction } from './transaction.ts';

const MAX_SAVEPOINTS = 100_000;

interface Savepoint {
  readonly name: string | undefined;
  readonly mark: Mark;
  readonly settings: SettingsMark;
  readonly isReadOnly: boolean;
}

/** What goes into a commit in place of the transaction's own edits. */
export interface Readied {
  readonly parts: Pick<Commit, 'edits' | 'differences'>;
  readonly check?: Check;
}

/** What a change of the catalog needs around its commit. The transaction holds its locks throughout. */
export interface SchemaWork {
  /** If it fails, the transaction is rolled back. */
  beforehand(transaction: Transaction): Promise<Readied | undefined>;
  afterwards(transaction: Transaction, before: Catalog): Promise<void>;
}

export class TransactionBlock {
  status: 'I' | 'T' | 'E' = 'I';
  readonly #engine: Engine;
  readonly #settings: SessionSettings;
  #transaction: Transaction | undefined;
  /** The first is the start of the transaction, and has no name. */
  #savepoints: Savepoint[] = [];

  constructor(engine: Engine, settings: SessionSettings) {
    this.#engine = engine;
    this.#settings = settings;
  }

  get isOpen(): boolean {
    return this.#transaction !== undefined;
  }

  get hasSavepoint(): boolean {
    return this.isOpen && this.#savepoints.length > 1;
  }

  /** Starts one if there is none. */
  get transaction(): Transaction {
    if (!this.#transaction) {
      this.#transaction = new Transaction(this.#engine, (put) => this.#complete(put));
      this.#transaction.defer(this.#engine.stepper.unpin.bind(this.#engine.stepper, this.#transaction));
      this.#transaction.isolation = isolationOf(this.#settings.get('default_transaction_isolation'));
      this.#transaction.isReadOnly =
        this.#engine.following() !== undefined || this.#settings.get('default_transaction_read_only') === 'on';
      this.#savepoints = [];
      this.save(undefined);
    }
    return this.#transaction;
  }

  /** The session's settings, and those that describe the transaction. */
  setting(name: string): string | undefined {
    if (name === 'transaction_isolation') return this.transaction.isolation;
    if (name === 'transaction_read_only') return this.transaction.isReadOnly ? 'on' : 'off';
    return this.#settings.find(name);
  }

  save(name: string | undefined): void {
    if (this.#savepoints.length > MAX_SAVEPOINTS)
      throw new SqlError(SqlState.programLimitExceeded, 'too many savepoints');
    const { transaction } = this;
    const { isReadOnly } = transaction;
    this.#savepoints.push({ name, mark: transaction.mark(), settings: this.#settings.mark(), isReadOnly });
  }

  release(name: string): void {
    this.#savepoints.length = this.#indexOf(name);
  }

  rollBackTo(name: string): void {
    this.#savepoints.length = this.#indexOf(name) + 1;
    this.#undo();
    this.status = 'T';
  }

  /** A failed block gives up at once what it can no longer commit, so that others need not wait for its ROLLBACK. */
  fail(): void {
    if (this.status === 'I') {
      this.rollBack();
      return;
    }
    this.#undo();
    this.status = 'E';
  }

  rollBack(): void {
    if (!this.#transaction) return;
    this.#savepoints.length = 1;
    this.#undo();
    this.#detach()?.end();
  }

  /** Rolls back past every savepoint. A block stays failed until its ROLLBACK. */
  forfeit(): void {
    const { status } = this;
    this.rollBack();
    if (status !== 'I') this.status = 'E';
  }

  /** Without `schemaWork`, the transaction must have no edits. */
  async commit(schemaWork?: SchemaWork): Promise<void> {
    const { stepper, sequences, unlessStopped } = this.#engine;
    const [transaction, [start]] = [this.#transaction, this.#savepoints];
    if (!transaction) return;
    let readied: Readied | undefined;
    try {
      this.#prepareCommit(transaction);
      if (transaction.edits.length > 0) readied = await schemaWork?.beforehand(transaction);
    } catch (error) {
      this.rollBack();
      throw error;
    }
    // The session may have been closed meanwhile.
    if (!this.#detach()) return;
    try {
      const before = stepper.published.catalog;
      const commit = transaction.toCommit(before, sequences);
      if (!commit) return;
      const durability = this.#settings.get('synchronous_commit') as Durability;
      try {
        await unlessStopped(
          stepper.commit(readied ? { ...commit, ...readied.parts } : commit, durability, transaction, readied?.check),
        );
      } catch (error) {
        transaction.undo(start.mark);
        this.#settings.restore(start.settings);
        throw error;
      }
      await schemaWork?.afterwards(transaction, before);
    } finally {
      this.#settings.commit();
      transaction.end();
    }
  }

  #prepareCommit(transaction: Transaction): void {
    const { storage, stepper, sequences } = this.#engine;
    for (const edit of transaction.beforeCommit) edit(transaction.catalogOver(stepper.published.catalog));
    const outage = storage.outages.lasting;
    if (outage && transaction.toCommit(stepper.published.catalog, sequences)) throw outage.asRefusal();
  }

  #complete(definition: Definition): Definition {
    const catalog = this.transaction.catalogOver(this.#engine.stepper.published.catalog);
    const access = new Access(catalog, this.#settings.role);
    if (!needsWording(definition, catalog.find(definition.id))) return owned(definition, access);
    const wording = wordingOf(definition, catalog, this.#settings.namedSchemas(access), this.#settings.get('timezone'));
    return owned({ ...definition, wording }, access);
  }

  #detach(): Transaction | undefined {
    const transaction = this.#transaction;
    this.#transaction = undefined;
    this.status = 'I';
    return transaction;
  }

  #undo(): void {
    const { transaction } = this;
    const { mark, settings, isReadOnly } = this.#savepoints[this.#savepoints.length - 1];
    transaction.isReadOnly = isReadOnly;
    transaction.undo(mark);
    transaction.releaseLocksSince(mark);
    this.#settings.restore(settings);
  }

  #indexOf(name: string): number {
    const index = this.#savepoints.findLastIndex((savepoint) => savepoint.name === name);
    if (index < 0) throw new SqlError(SqlState.invalidSavepoint, `savepoint "${name}" does not exist`);
    return index;
  }
}

/** READ UNCOMMITTED is READ COMMITTED, as in PostgreSQL. */
export function isolationOf(name: string): Isolation {
  return name === 'repeatable read' ? name : 'read committed';
}
