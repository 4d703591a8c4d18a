/** Notes when each of the feed's writes shows in the view `totals`. It follows only the markers' row, to cost little. */

import type pg from 'pg';
import { MARKER_AUCTION } from './feed.ts';

export class Subscriber {
  readonly #client: pg.ClientBase;
  /** By the number of the write, from zero. */
  readonly #seenMs: number[] = [];

  private constructor(client: pg.ClientBase) {
    this.#client = client;
  }

  /** The connection is of no other use afterwards. */
  static async open(client: pg.ClientBase): Promise<Subscriber> {
    await client.query('BEGIN');
    await client.query(
      `DECLARE markers CURSOR FOR SUBSCRIBE (SELECT count FROM totals WHERE auction = ${MARKER_AUCTION})`,
    );
    return new Subscriber(client);
  }

  /** When each of the next `count` writes was seen. Call it before they are made: nothing listens between calls. */
  async watch(count: number): Promise<number[]> {
    const first = this.#seenMs.length;
    while (this.#seenMs.length < first + count) {
      const { rows } = await this.#client.query<{ count: string }>('FETCH ALL markers');
      const nowMs = performance.now();
      for (const row of rows) while (this.#seenMs.length < Number(row.count)) this.#seenMs.push(nowMs);
    }
    return this.#seenMs.slice(first);
  }
}
