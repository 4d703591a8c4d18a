/** Steady one-row commits and Kafka messages. Each row follows from its id, so PostgreSQL can make the same ones. */

import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { JavaClient } from '../../scripts/services/kafka/client.ts';

export const TOPIC = 'events';
const EVENTS_PER_SEND = 200;
const SEND_MS = 100;
const COMMIT_PAUSE_MS = 5;
const STRIDE = 7919;

export interface Timed {
  readonly sentAt: number;
  readonly answeredAt: number;
}

/** The columns of the row with that `id`, in SQL. */
export function rowSql(profiles: number): string {
  return `id, id * ${STRIDE} % ${profiles} AS profile, id % 1000 AS amount`;
}

export class Traffic {
  /** By the id of the order. */
  readonly acknowledged = new Map<number, Timed>();
  events = 0;
  readonly #profiles: number;
  readonly #work: Promise<void>[] = [];
  #orders = 0;
  #isStopped = false;

  constructor(kafka: JavaClient, profiles: number) {
    this.#profiles = profiles;
    this.#work.push(this.#produce(kafka));
  }

  /** Commits through the connection until that fails. */
  orderFrom(client: pg.Client): void {
    const work = async (): Promise<void> => {
      for (; !this.#isStopped; await sleep(COMMIT_PAUSE_MS)) await this.order(client);
    };
    this.#work.push(work().catch(() => {}));
  }

  async order(client: pg.Client): Promise<void> {
    const [id, sentAt] = [this.#orders++, performance.now()];
    await client.query('INSERT INTO orders VALUES ($1, $2, $3)', Object.values(this.#row(id)));
    this.acknowledged.set(id, { sentAt, answeredAt: performance.now() });
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#work);
  }

  #row(id: number): Record<string, number> {
    return { id, profile: (id * STRIDE) % this.#profiles, amount: id % 1000 };
  }

  async #produce(kafka: JavaClient): Promise<void> {
    while (!this.#isStopped) {
      const rows = Array.from({ length: EVENTS_PER_SEND }, (_, i) => ({
        value: JSON.stringify(this.#row(this.events + i)),
      }));
      await Promise.all([kafka.produce(TOPIC, rows), sleep(SEND_MS)]);
      this.events += EVENTS_PER_SEND;
    }
  }
}
