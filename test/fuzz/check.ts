/**
 * Runs a script on PostgreSQL and on the engine, and compares the types of each query's columns, and its rows as
 * text: as a materialized view after every commit, and as a SELECT after the first and the last.
 *
 * Which rows an expression meets depends on the plan, so errors are judged by what the query contains:
 *
 * 1. With no hazards, it must fail just when PostgreSQL does, and with the same SQLSTATE. All that can fail in such
 *    a query is guarded, or is the last column of the outermost SELECT.
 * 2. With hazards, it may fail only with the SQLSTATE of one for which a table now holds a failing row, so an error
 *    must go when its cause does. If it gives rows they are PostgreSQL's, or if that fails, those that PostgreSQL
 *    gives with NULL in place of each failure: a value that was never computed cannot have mattered.
 */

import { PGlite } from '@electric-sql/pglite';
import { SqlError } from '../../types/errors.ts';
import { oidOf } from '../../types/type.ts';
import { TestDatabase, TINY } from '../support/engine.ts';
import { DIVIDED } from '../support/workers.ts';
import { OPAQUE } from './hazards.ts';
import type { Statement } from './queries.ts';
import { Random } from './random.ts';
import { inDialect } from './scope.ts';

export interface Subject extends Pick<Statement, 'sql' | 'isOrdered' | 'hazards'> {
  /** Of its materialized view. */
  readonly name: string;
  /** How many commits come before the view is made. */
  readonly madeAfter: number;
  /** Later queries may read it: as `name`, and as a plain view with `plain_` before that. */
  readonly isRead?: boolean;
}

export interface Script {
  readonly seed: number;
  readonly schema: readonly string[];
  readonly subjects: readonly Subject[];
  readonly commits: readonly string[];
  /** For the second run, if the data is too large for `TINY`. */
  readonly tuning?: typeof TINY;
}

type Outcome =
  { readonly types: number[]; readonly rows: string[] } | { readonly code: string; readonly message: string };

interface Expected {
  readonly outcome: Outcome;
  readonly excused: readonly string[];
}

export interface Report {
  queries: number;
  /** Queries that ended in an error at least once. */
  failing: number;
  /** Answers of ours: those compared by rows, those of them that had any, and errors. */
  byRows: number;
  withRows: number;
  byError: number;
  readonly differences: string[];
}

export function emptyReport(): Report {
  return { queries: 0, failing: 0, byRows: 0, withRows: 0, byError: 0, differences: [] };
}

export async function openOracle(): Promise<PGlite> {
  const oracle = await PGlite.create();
  await oracle.exec(`${OPAQUE}; CREATE SCHEMA script; SET search_path = script, public`);
  return oracle;
}

async function ask(oracle: PGlite, sql: string): Promise<Outcome> {
  const parsers = Object.fromEntries(Object.keys(oracle.parsers).map((oid) => [oid, (text) => text]));
  try {
    const [{ fields, rows }] = await oracle.exec(sql, { rowMode: 'array', parsers });
    return { types: fields.map((field) => field.dataTypeID), rows: rows.map((row) => JSON.stringify(row)) };
  } catch ({ code, message }) {
    return { code, message };
  }
}

async function answer(database: TestDatabase, sql: string): Promise<Outcome> {
  try {
    const { columns, rows } = await database.run(sql);
    return { types: columns.map(({ type }) => oidOf(type)), rows: rows.map((row) => JSON.stringify(row)) };
  } catch (error) {
    return error instanceof SqlError
      ? { code: error.code, message: error.message }
      : { code: '', message: error.stack };
  }
}

async function expected(oracle: PGlite, { sql, hazards = [] }: Subject): Promise<Expected> {
  const excused = [];
  for (const { code, witness } of hazards) if ((await oracle.query(witness)).rows.length > 0) excused.push(code);
  const outcome = await ask(oracle, inDialect(sql, 'postgres'));
  return { outcome: excused.includes(outcome.code) ? await ask(oracle, inDialect(sql, 'lenient')) : outcome, excused };
}

function agree(ours: Outcome, { outcome, excused }: Expected, isOrdered: boolean): boolean {
  if ('code' in ours) return ours.code === outcome.code || excused.includes(ours.code);
  const text = ({ types, rows }) => JSON.stringify([types, isOrdered ? rows : rows.toSorted()]);
  return 'rows' in outcome && text(ours) === text(outcome);
}

/** By commit, and then by subject. */
async function expectations(oracle: PGlite, { schema, subjects, commits }: Script): Promise<Expected[][]> {
  const views = subjects
    .filter(({ isRead }) => isRead)
    .flatMap(({ name, sql }) => [`CREATE VIEW ${name} AS ${sql}`, `CREATE VIEW plain_${name} AS TABLE ${name}`]);
  await oracle.exec(
    inDialect(['DROP SCHEMA script CASCADE', 'CREATE SCHEMA script', ...schema, ...views].join(';'), 'postgres'),
  );
  const all = [];
  for (const commit of commits) {
    await oracle.exec(inDialect(commit, 'postgres'));
    const now = [];
    for (const subject of subjects) now.push(await expected(oracle, subject));
    all.push(now);
  }
  return all;
}

function describe({ seed, schema, subjects, commits }: Script, subject: Subject, done: number): string {
  const views = subjects.filter(({ name, isRead }) => isRead && new RegExp(`${name}\\b`).test(subject.sql));
  const lines = [
    ...schema,
    ...commits.slice(0, done),
    ...views.map(({ name, sql }) => `CREATE VIEW ${name} AS ${sql}`),
  ];
  return inDialect(`seed ${seed}, ${subject.name}:\n${[...lines, subject.sql].join(';\n')};`, 'freshet');
}

/** Adds to `report`. The script runs under the default tuning, and then under the tiny one with stops in between. For an even seed, that is on several workers. */
export async function check(oracle: PGlite, script: Script, report: Report): Promise<void> {
  const { subjects, commits } = script;
  const wanted = await expectations(oracle, script);
  const random = new Random(script.seed);
  const stopAfter = random.between(1, Math.max(1, commits.length - 1));
  const [failing, differing] = [new Set<Subject>(), new Set<Subject>()];

  const workers = script.seed % 2 === 0 && DIVIDED;
  for (const tuning of [undefined, { ...(script.tuning ?? TINY), ...workers }]) {
    const database = await TestDatabase.open({ tuning });
    function differ(subject: Subject, done: number, what: string): void {
      if (!differing.has(subject))
        report.differences.push(`${describe(script, subject, done)}\n${tuning ? 'tiny' : 'default'} tuning, ${what}`);
      differing.add(subject);
    }
    async function makeViews(done: number): Promise<void> {
      for (const subject of subjects.filter(({ madeAfter }) => madeAfter === done)) {
        const [name, sql] = [subject.name, inDialect(subject.sql, 'freshet')];
        const plain = subject.isRead ? `; CREATE VIEW plain_${name} AS ${sql}` : '';
        const made = await answer(database, `CREATE MATERIALIZED VIEW ${name} AS ${sql}${plain}`);
        if ('code' in made) differ(subject, done, `making the view: ${made.code} ${made.message}`);
      }
    }
    async function compare(subject: Subject, done: number, asView: boolean): Promise<void> {
      const ours = await answer(database, asView ? `TABLE ${subject.name}` : inDialect(subject.sql, 'freshet'));
      const theirs = wanted[done - 1][subjects.indexOf(subject)];
      report['code' in ours ? 'byError' : 'byRows']++;
      if ('code' in ours) failing.add(subject);
      else if (ours.rows.length > 0) report.withRows++;
      if (agree(ours, theirs, !asView && subject.isOrdered)) return;
      differ(
        subject,
        done,
        `${asView ? 'view' : 'SELECT'}: ${JSON.stringify(ours)}\nexpected: ${JSON.stringify(theirs)}`,
      );
    }

    try {
      await database.run(script.schema.join(';'));
      await makeViews(0);
      for (let done = 1; done <= commits.length; done++) {
        await database.run(inDialect(commits[done - 1], 'freshet'));
        await makeViews(done);
        if (tuning && done === stopAfter) await (random.chance(60) ? database.crash() : database.restart());
        else if (tuning && random.chance(50)) await database.run('CHECKPOINT');
        for (const subject of subjects.filter(({ madeAfter }) => madeAfter <= done)) {
          await compare(subject, done, true);
          if (done === (tuning ? commits.length : Math.max(1, subject.madeAfter))) await compare(subject, done, false);
        }
      }
    } catch (error) {
      database.faults.push(error.stack);
    }
    if (database.faults.length > 0)
      report.differences.push(`seed ${script.seed}: ${database.faults.join('\n')}\n${commits.join(';\n')}`);
    await database.close();
  }
  report.queries += subjects.length;
  report.failing += failing.size;
}
