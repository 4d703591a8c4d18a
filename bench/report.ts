/** Measurements as Markdown tables. Each figure is the median of its runs, and ratios compare with the first system. */

import type { Usage } from './machine.ts';
import { type Outcome, REASONS } from './turns.ts';

const HEADER = ['Query', 'System', 'Rows/s', 'CPU s', 'Peak RSS MiB', 'Speed-up'];
const TEXT_COLUMNS = 2;
const WIDEST_CPU_SECONDS = '99999.9';

export interface Titled {
  readonly name: string;
  readonly title: string;
}

export interface QueryResult {
  readonly query: Titled;
  /** The rows of the tables that the query reads. */
  readonly rows: number;
  readonly outcomes: readonly Outcome[];
}

/** A table that is printed a query at a time, so its columns are as wide as anything that they may come to hold. */
export class ResultTable {
  readonly #widths: readonly number[];

  constructor(queries: readonly Titled[], systems: readonly string[]) {
    const cells = [queries.map(heading), systems, REASONS, [WIDEST_CPU_SECONDS], [], []];
    this.#widths = HEADER.map((title, column) => widest([title, ...cells[column]]));
  }

  header(): string {
    return lines([HEADER, rule(this.#widths, TEXT_COLUMNS)], this.#widths, TEXT_COLUMNS);
  }

  rows({ query, rows, outcomes }: QueryResult): string {
    const [subject] = outcomes;
    const figures = (outcome: Outcome): string[] => [
      whole(rows / median(outcome, 'seconds')),
      median(outcome, 'cpuSeconds').toFixed(1),
      whole(median(outcome, 'peakRssBytes') / 2 ** 20),
      outcome === subject || subject.failure ? '' : ratio(outcome, subject, 'seconds').toFixed(2),
    ];
    const body = outcomes.map((outcome) => [
      outcome === subject ? heading(query) : '',
      outcome.system,
      ...(outcome.failure ? [outcome.failure, '', '', ''] : figures(outcome)),
    ]);
    return lines(body, this.#widths, TEXT_COLUMNS);
  }
}

/** The first `textColumns` columns are aligned left, and the others, which hold numbers, right. */
export function markdownTable(header: readonly string[], rows: readonly string[][], textColumns: number): string {
  const widths = header.map((title, column) => widest([title, ...rows.map((row) => row[column])]));
  return lines([header, rule(widths, textColumns), ...rows], widths, textColumns);
}

function heading({ name, title }: Titled): string {
  return `${name} ${title}`;
}

function widest(cells: readonly string[]): number {
  return Math.max(...cells.map((cell) => cell.length));
}

function rule(widths: readonly number[], textColumns: number): string[] {
  return widths.map((width, column) => (column < textColumns ? '-' : ':').padStart(width, '-'));
}

function lines(rows: readonly (readonly string[])[], widths: readonly number[], textColumns: number): string {
  const pad = (cell: string, column: number): string =>
    column < textColumns ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return rows.map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

export function whole(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

/** Neither may have failed. */
export function ratio(over: Outcome, under: Outcome, figure: keyof Usage): number {
  return median(over, figure) / median(under, figure);
}

function median({ runs }: Outcome, figure: keyof Usage): number {
  return medianOf(runs.map((run) => run[figure]));
}

export function medianOf(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The least of the values that at least `percent` of them do not exceed. */
export function percentileOf(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
}
