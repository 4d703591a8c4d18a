/** What the file and S3 sinks have in common: their formats, the change column, and one file to a commit. */

import type { Batch } from '../../types/batch.ts';
import { ValueColumn } from '../../types/column.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { type Field, Types } from '../../types/type.ts';
import type { ConnectorOptions } from '../connector.ts';
import { csvFiles } from '../formats/csv/encoder.ts';
import { type FileEncoder, lineFile } from '../formats/encoder.ts';
import { refuseUnlessPlain, unknownEncoding } from '../formats/formats.ts';
import { jsonEncoder } from '../formats/json/encoder.ts';
import { parquetFiles } from '../formats/parquet/encoder.ts';
import { choiceOption, invalidOption, type Options, refuseUnknown } from '../options.ts';
import type { Delivery, SinkSession, SinkSpec } from '../sink.ts';

export const OUTPUT_OPTIONS = ['type', 'change_column'];

/** As in a subscription. */
const DEFAULT_CHANGE_COLUMN = '_diff';
/** Enough for any safe integer, so that names sort as their steps do. */
const STEP_DIGITS = 16;

type FileFormat = (fields: readonly Field[], timeZone: string, options: Options) => () => FileEncoder;

function jsonFiles(fields: readonly Field[], timeZone: string, options: Options): () => FileEncoder {
  refuseUnknown(options, [], 'ENCODE JSON in a sink');
  const encode = jsonEncoder(fields, timeZone);
  return () => lineFile(encode);
}

const FORMATS = new Map<string, { readonly extension: string; readonly files: FileFormat }>([
  ['json', { extension: 'jsonl', files: jsonFiles }],
  ['csv', { extension: 'csv', files: csvFiles }],
  ['parquet', { extension: 'parquet', files: parquetFiles }],
]);

/** Where the files of one session go. Each method throws a `SqlError` that names the cause. */
export interface Target {
  readonly committedStep: number | undefined;
  /** Adds to a file that nobody can see yet. */
  append(bytes: Buffer): Promise<void>;
  /** Shows that file under `name`, if there is one, and records `step`: both or neither. */
  publish(step: number, name: string | undefined): Promise<void>;
  close(): Promise<void>;
}

function invalid(message: string, hint?: string): SqlError {
  return new SqlError(SqlState.invalidParameterValue, message, { hint });
}

function formatOf({ columns, options, encoding, timeZone }: SinkSpec): {
  extension: string;
  create: () => FileEncoder;
} {
  if (!encoding) throw invalid('FORMAT and ENCODE are required', 'Write FORMAT PLAIN ENCODE JSON, CSV or PARQUET.');
  refuseUnlessPlain(encoding);
  const format = FORMATS.get(encoding.encode);
  if (!format) throw unknownEncoding(encoding);
  const { change_column: change } = options;
  const fields = change === undefined ? columns : [...columns, { name: change, type: Types.int4 }];
  if (fields.length === 0) throw invalid('a file must have at least one column');
  const names = fields.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined) {
    const hint = repeated === change ? 'Give the change column another name with the option change_column.' : undefined;
    throw new SqlError(SqlState.duplicateColumn, `the files would have column "${repeated}" more than once`, { hint });
  }
  return { extension: format.extension, create: format.files(fields, timeZone, encoding.options) };
}

/** The options to store. They name a change column if rows may be retracted. */
export function checkOutput(spec: SinkSpec): ConnectorOptions {
  const { options, encoding, appendOnly } = spec;
  if (choiceOption(options, 'type', ['append-only']) && !appendOnly) {
    const hint = `Leave out type, and each row gets a column "${DEFAULT_CHANGE_COLUMN}" that says whether it comes or goes.`;
    throw invalid("type = 'append-only' does not fit an input whose rows can change", hint);
  }
  if (options.change_column === '') throw invalidOption('change_column', '', 'a name');
  const stored = { options: appendOnly ? options : { change_column: DEFAULT_CHANGE_COLUMN, ...options }, encoding };
  formatOf({ ...spec, ...stored });
  return stored;
}

export class OutputSession implements SinkSession {
  readonly committedStep: number | undefined;
  readonly #spec: SinkSpec;
  readonly #format: ReturnType<typeof formatOf>;
  readonly #target: Target;
  /** From the first row of a commit on. */
  #file: FileEncoder | undefined;
  /** A batch is stored while the next is made. If that fails, the next call says so. */
  #appended: Promise<void> | undefined;

  constructor(spec: SinkSpec, target: Target) {
    this.committedStep = target.committedStep;
    this.#spec = spec;
    this.#format = formatOf(spec);
    this.#target = target;
  }

  async write(changes: Delivery): Promise<void> {
    if (changes.length === 0) return;
    this.#file ??= this.#format.create();
    const bytes = this.#file.write(this.#withChangeColumn(changes));
    await this.#appended;
    this.#appended = this.#target.append(bytes);
    this.#appended.catch(() => {});
  }

  #withChangeColumn({ length, columns, weights }: Delivery): Batch {
    if (this.#spec.options.change_column === undefined) {
      if (!weights.subarray(0, length).includes(-1)) return { length, columns, weights };
      const message = 'a row was retracted, but the files of this sink have no change column';
      throw new SqlError(SqlState.objectNotInPrerequisiteState, message, { hint: 'Create the sink again.' });
    }
    const change = new ValueColumn(length);
    change.numbers.set(weights.subarray(0, length));
    return { length, columns: [...columns, change], weights };
  }

  async commit(step: number): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await this.#appended;
    if (file) await this.#target.append(file.finish());
    const name = `${this.#spec.id}-${String(step).padStart(STEP_DIGITS, '0')}.${this.#format.extension}`;
    await this.#target.publish(step, file && name);
  }

  async close(): Promise<void> {
    await this.#appended?.catch(() => {});
    await this.#target.close();
  }
}
