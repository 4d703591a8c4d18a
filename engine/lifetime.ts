/** Whether a database has stopped, and why. It stops once, and whoever is waiting for it hears at that moment. */

import { deferred } from '../types/deferred.ts';
import { messageOf, SqlError, SqlState } from '../types/errors.ts';

export class Lifetime {
  /** Set from the moment that it stops. */
  cause: SqlError | undefined;
  readonly #release: () => Promise<void>;
  readonly #failure = deferred<Error>();
  readonly #interrupts = new Set<(cause: SqlError) => void>();
  #released = Promise.resolve();

  /** `release` lets go of all that the database holds, and does not fail. */
  constructor(release: () => Promise<void>) {
    this.#release = release;
  }

  /** Resolves only if a fault has stopped it. */
  get failure(): Promise<Error> {
    return this.#failure.promise;
  }

  /** Resolves when all has been released. */
  stop(cause = new SqlError(SqlState.adminShutdown, 'the database is shutting down')): Promise<void> {
    if (this.cause) return this.#released;
    this.cause = cause;
    for (const interrupt of this.#interrupts) interrupt(cause);
    this.#released = this.#release();
    return this.#released;
  }

  readonly fail = (fault: unknown): void => {
    if (this.cause) return;
    this.#failure.resolve(fault instanceof Error ? fault : new Error(String(fault)));
    void this.stop(new SqlError(SqlState.adminShutdown, `the database has stopped: ${messageOf(fault)}`));
  };

  /** Settles as `work` does, or fails if the database stops first. */
  readonly unlessStopped = <T>(work: Promise<T>): Promise<T> =>
    new Promise((resolve, reject) => {
      if (this.cause) reject(this.cause);
      this.#interrupts.add(reject);
      work.then(resolve, reject).finally(() => this.#interrupts.delete(reject));
    });
}
