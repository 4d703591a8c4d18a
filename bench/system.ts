/** What the benchmark asks of a system. Each call starts a new process on empty state, and ends it before returning. */

import type { ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';
import type { Input } from './input.ts';
import type { Usage } from './machine.ts';
import type { Query } from './query.ts';

export const CACHE_FOLDER = fileURLToPath(new URL('../.cache/bench', import.meta.url));
export const MEMORY_GB = 8;
export const CHECKPOINT_SECONDS = 10;
export const SEED = 1;

/** A weight, and a row: its values in PostgreSQL's text forms, separated by tabs, with `\N` for NULL. */
export type Change = readonly [weight: number, row: string];

/** A call kills its process, and fails, when `deadline` aborts. */
export interface System {
  readonly name: string;
  /** It is not expected to get through every query, so its failure on one is a result like any other. */
  readonly mayFail?: boolean;
  /** Runs the query over the whole input into its sink. */
  measure(query: Query, input: Input, deadline: AbortSignal): Promise<Usage>;
  /** Changes that add up to the query's final table. */
  answer(query: Query, input: Input, deadline: AbortSignal): Promise<Change[]>;
}

export function killAt(deadline: AbortSignal, child: ChildProcess): void {
  if (deadline.aborted) child.kill('SIGKILL');
  else deadline.addEventListener('abort', () => child.kill('SIGKILL'));
}

/** Lends an empty folder for a system's state, on the input's disk: the temporary folder may be in memory. */
export async function withStateFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  mkdirSync(CACHE_FOLDER, { recursive: true });
  const folder = mkdtempSync(join(CACHE_FOLDER, 'state-'));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The rows of the CSV files that a sink has finished. They have no header. */
export function writtenRows(folder: string): Change[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .flatMap((name) => parse(readFileSync(join(folder, name))))
    .map((fields) => [1, fields.join('\t')]);
}

export function quoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
