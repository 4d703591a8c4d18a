/** The seam between a session and the statements that it runs. */

import type { Access } from '../../catalog/access.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import type { CallContext } from '../../functions/definition.ts';
import type { Binder } from '../../planner/bind/binder.ts';
import { type Batch, batchOf } from '../../types/batch.ts';
import type { Row } from '../../types/datum.ts';
import type { Soon } from '../../types/deferred.ts';
import { type ErrorFields, type Notice, SqlError, SqlState } from '../../types/errors.ts';
import type { Field } from '../../types/type.ts';
import type { Result, ResultColumn } from '../api.ts';
import type { Engine } from '../engine.ts';
import type { Activity } from '../session-activity.ts';
import type { SessionSettings } from '../session-settings.ts';
import type { TransactionBlock } from '../transactions/block.ts';
import type { LockMode, LockOwner } from '../transactions/locks.ts';
import type { Transaction } from '../transactions/transaction.ts';

/** What a running statement may use. */
export interface Running {
  readonly engine: Engine;
  readonly processId: number;
  readonly block: TransactionBlock;
  readonly transaction: Transaction;
  /** In a part of a larger statement: the transaction as it was before the first part, for queries to read. */
  readonly asOf?: Transaction;
  readonly settings: SessionSettings;
  readonly call: CallContext;
  readonly parameters: Row;
  /** With the transaction's edits so far. */
  readonly catalog: Catalog;
  /** What the current role may do by that catalog. */
  readonly access: Access;
  /** A binder for that catalog. */
  binder(context?: CallContext): Binder;
  /** Runs another command as a part of this one. If it throws `Restart`, only it is bound and run again. */
  perform(bind: () => Command): Promise<Result>;
  notice(severity: Notice['severity'], code: string, message: string, fields?: ErrorFields): void;
  /** Lets other work run now and then. Throws if the statement must end. */
  pause(): Promise<void> | undefined;
  wait<T>(work: Promise<T>): Promise<T>;
  /** Who its locks belong to. */
  readonly owner: LockOwner;
  /** Holds the lock until the transaction ends. */
  lock(name: string, mode: LockMode): Soon<void>;
  /** As `lock`, if that needs no waiting. */
  tryLock(name: string, mode: LockMode): boolean;
  /** Whether it has the object to itself. */
  owns(id: number): boolean;
  /** Of every session. */
  activities(): Activity[];
  /** Gives up the session's advisory locks, and forgets the numbers that it has drawn. */
  resetSession(): void;
  /**
   * As `lock`, for a name in the catalog or an object's id. Throws `Restart` if the catalog has changed meanwhile.
   * An object is changed only under its exclusive lock, and that is for its owner, unless the caller has a rule of its own.
   */
  lockObject(name: string | number, mode: LockMode, who?: 'anyone'): Promise<void>;
}

/** What the statement read has changed while it waited for a lock. It is undone and run again, keeping its locks. */
export class Restart extends Error {
  /** What the statement could not wait for by itself. A lock is kept for the statement while that runs again. */
  readonly awaited: { readonly name: string; readonly mode: LockMode } | Promise<void> | undefined;

  constructor(awaited?: Restart['awaited']) {
    super('the statement must start over');
    this.awaited = awaited;
  }
}

export function refuseOnStandby({ following }: Engine, what: string): void {
  if (following())
    throw new SqlError(SqlState.readOnlyTransaction, `cannot execute ${what} on a standby`, {
      hint: 'Connect to the primary.',
    });
}

export function objectLock(name: string | number): string {
  return `object ${name}`;
}

export interface Command {
  readonly columns?: readonly ResultColumn[];
  /** For one that writes: what a read-only transaction's refusal calls it. */
  readonly writes?: string;
  /** Bound as a template, it can run any number of times, in any session. */
  readonly isReusable?: boolean;
  /** A tag alone stands for a result with no rows. */
  run(running: Running): Soon<Result | string>;
}

export async function* each(batches: Iterable<Batch>): AsyncGenerator<Batch> {
  for (const batch of batches) yield batch;
}

export function listing(
  columns: readonly Field[],
  tag: string,
  rows: (running: Running) => Soon<readonly Row[]>,
): Command {
  return {
    columns,
    async run(running) {
      const batch = batchOf(
        columns.map(({ type }) => type),
        await rows(running),
      );
      return { batches: each(batch.length > 0 ? [batch] : []), tag: () => tag };
    },
  };
}
