/** The queries that read files: Nexmark's and the chat. They are checked on a small input, and timed on a large one. */

import { messageOf } from '../types/errors.ts';
import { CHAT, chatInput } from './chat.ts';
import { agreedRowCount } from './check.ts';
import { type Input, preload } from './input.ts';
import { nexmarkInput } from './nexmark/input.ts';
import type { Query } from './query.ts';
import { type QueryResult, whole } from './report.ts';
import { CACHE_FOLDER, SEED, type System } from './system.ts';
import { type Contender, RunFailure, type Schedule, takeTurns, within } from './turns.ts';

/** Twenty seconds of events: enough for several windows, on two days. */
export const CHECK_SIZES: Sizes = { events: 200_000, messages: 20_000 };

export interface Sizes {
  readonly events: number;
  readonly messages: number;
}

/** A system that gave no answer to a query, or not that of the first system. */
export interface Miss {
  readonly query: Query;
  readonly system: System;
}

/** Compares the first system with each of the others. It goes on after a miss. */
export async function check(
  [subject, ...rivals]: readonly System[],
  queries: readonly Query[],
  timeoutSeconds: number,
): Promise<Miss[]> {
  if (rivals.length === 0) return [];
  const misses: Miss[] = [];
  for (const query of queries) {
    const input = inputOf(query, CHECK_SIZES);
    const answerOf = async (system: System) => ({
      system: system.name,
      changes: await within(timeoutSeconds, (deadline) => system.answer(query, input, deadline)),
    });
    const miss = (system: System, error: unknown): undefined => {
      console.error(`Checking ${query.name} on ${system.name}: ${messageOf(error)}`);
      misses.push({ query, system });
    };
    const ours = await answerOf(subject).catch((error: unknown) => miss(subject, error));
    if (ours === undefined) continue;
    for (const rival of rivals) {
      try {
        const rowCount = agreedRowCount(ours, await answerOf(rival));
        console.error(`Checking ${query.name} on ${rival.name}: the same ${whole(rowCount)} rows`);
      } catch (error) {
        miss(rival, error);
      }
    }
  }
  return misses;
}

/** A system is not timed on a query that it missed. */
export async function timeOnFiles(
  systems: readonly System[],
  query: Query,
  misses: readonly Miss[],
  options: Sizes & Schedule,
): Promise<QueryResult> {
  const input = inputOf(query, options);
  const contenders = systems.map(
    (system): Contender => ({
      system: system.name,
      async measure(deadline) {
        if (misses.some((miss) => miss.query === query && miss.system === system))
          throw new RunFailure('failed the check', 'it failed the check');
        await preload(input);
        return system.measure(query, input, deadline);
      },
    }),
  );
  return { query, rows: rowsIn(input, query.tables), outcomes: await takeTurns(query.name, contenders, options) };
}

export function rowsIn(input: Input, tables: readonly string[]): number {
  return tables.reduce((sum, table) => sum + (input.rows[table] ?? 0), 0);
}

function inputOf(query: Query, { events, messages }: Sizes): Input {
  return query === CHAT ? chatInput(CACHE_FOLDER, SEED, messages) : nexmarkInput(CACHE_FOLDER, SEED, events);
}
