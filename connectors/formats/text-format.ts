/**
 * Decoders for the streams of one source, which need not all write numbers and dates alike. One value cannot say
 * what `1,234` or `03/04/2026` means, but `12,5` or `25/12/2026` elsewhere in its stream can.
 */

import type { Batch } from '../../types/batch.ts';
import { type Field, type SqlType, Types } from '../../types/type.ts';
import type { SourceSpec } from '../connector.ts';
import type { Options } from '../options.ts';
import { orderShownBy } from './dates.ts';
import { type Decoder, inputOf } from './decoder.ts';
import { createDecoder, type Encoding } from './formats.ts';
import { separatorShownBy } from './numbers.ts';
import { attempt } from './rejects.ts';
import { hasDate, isNumber } from './values.ts';

export const SURVEY_BYTES = 64 * 1024;

interface Question {
  readonly option: string;
  readonly concerns: (type: SqlType) => boolean;
  readonly answerIn: (text: string, type: SqlType) => string | undefined;
}

const QUESTIONS: readonly Question[] = [
  { option: 'decimal_separator', concerns: isNumber, answerIn: separatorShownBy },
  { option: 'date_order', concerns: hasDate, answerIn: orderShownBy },
];

function answersIn(batches: readonly Batch[], fields: readonly Field[], { concerns, answerIn }: Question): string[] {
  const answers = new Set<string>();
  for (const [index, { type }] of fields.entries()) {
    for (const { length, columns } of concerns(type) ? batches : []) {
      for (let row = 0; row < length; row++) {
        const answer = answerIn((columns[index].get(row) as string | null) ?? '', type);
        if (answer) answers.add(answer);
      }
    }
  }
  return [...answers];
}

/** What makes a decoder. */
export interface Recipe {
  readonly spec: SourceSpec;
  readonly encoding: Encoding;
}

export class TextFormat {
  readonly #spec: SourceSpec;
  readonly #encoding: Encoding;
  readonly #decoders = new Map<string, Decoder>();
  #asText: Decoder | undefined;

  /** Refuses formats and options that it does not know. */
  constructor(spec: SourceSpec, encoding: Encoding) {
    this.#spec = spec;
    this.#encoding = encoding;
    this.decoder({});
  }

  /**
   * The options that were left out, and on which all the values at the start of a stream agree. A stream that grows
   * may answer otherwise later, so the caller keeps the answer with its position.
   */
  survey(start: Uint8Array): Options {
    const { columns } = this.#spec;
    const open = QUESTIONS.filter(
      ({ option, concerns }) => !(option in this.#encoding.options) && columns.some(({ type }) => concerns(type)),
    );
    if (open.length === 0) return {};
    const { whole, tail } = this.#asWritten(start.subarray(0, SURVEY_BYTES));
    const settled: Record<string, string> = {};
    for (const question of open) {
      // A last record without its newline may be half written, so it has a say only if no other has.
      let answers = answersIn(whole, columns, question);
      if (answers.length === 0) answers = answersIn(tail, columns, question);
      if (answers.length === 1) settled[question.option] = answers[0];
    }
    return settled;
  }

  /** The records, with every value as text. What is wrong with the stream is left for its reader to say. */
  #asWritten(start: Uint8Array): { whole: readonly Batch[]; tail: readonly Batch[] } {
    const columns = this.#spec.columns.map(({ name, fallback }) => ({
      name,
      type: Types.text,
      notNull: false,
      fallback: fallback === undefined ? undefined : null,
    }));
    this.#asText ??= createDecoder({ ...this.#spec, columns }, this.#encoding);
    const decoder = this.#asText;
    const found = { whole: [] as readonly Batch[], tail: [] as readonly Batch[] };
    attempt(() => {
      const input = inputOf(start);
      const { batches, end, cursor } = decoder.decode(input, 0, undefined, 'open');
      found.whole = batches;
      if (end === start.length || start.length === SURVEY_BYTES) return;
      found.tail = decoder.decode(input, end, end > 0 ? cursor : undefined, 'final').batches;
    });
    return found;
  }

  /** For a stream of which a survey said `settled`. */
  decoder(settled: Options): Decoder {
    const key = JSON.stringify(settled);
    const decoder = this.#decoders.get(key) ?? createDecoder(this.#spec, this.recipe(settled).encoding);
    this.#decoders.set(key, decoder);
    return decoder;
  }

  /** What another thread needs to make that decoder. */
  recipe(settled: Options): Recipe {
    return { spec: this.#spec, encoding: { ...this.#encoding, options: { ...this.#encoding.options, ...settled } } };
  }
}
