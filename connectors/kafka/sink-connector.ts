/** The `kafka` sink: each commit is one Kafka transaction, which also records its step. */

import { compressionsAlgorithms } from '@platformatic/kafka';
import { unsupported } from '../../types/errors.ts';
import { FORCE_APPEND_ONLY, messageEncoder } from '../formats/messages/encoder.ts';
import { choiceOption, countOption, invalidOption, type Options, refuseUnknown } from '../options.ts';
import type { SinkConnector, SinkSpec } from '../sink.ts';
import { CODECS } from './codecs.ts';
import { CONNECTION_OPTIONS, CREDENTIALS, nameOption, settingsOf, withAbsolutePaths } from './settings.ts';
import { connectSink, type SinkPlan } from './sink.ts';

const CODEC = 'properties.compression.codec';
const BATCH_SIZE = 'properties.batch.size';
const TIMEOUT = 'properties.transaction.timeout.ms';
const ID_PREFIX = 'transactional.id.prefix';
const GROUP_PREFIX = 'group.id.prefix';
const OPTIONS = ['connector', 'topic', FORCE_APPEND_ONLY, CODEC, BATCH_SIZE, TIMEOUT, ID_PREFIX, GROUP_PREFIX];

/** Both are within what a broker allows by default. */
const DEFAULT_BATCH_BYTES = 512 * 1024;
const DEFAULT_TIMEOUT_MS = 600_000;

export const kafkaSink: SinkConnector = {
  credentials: CREDENTIALS,

  async check(spec) {
    refuseUnknown(spec.options, [...OPTIONS, ...CONNECTION_OPTIONS], 'the kafka sink');
    // Only a producer finds out whether it may use its id, its group and its timeout. Under an id of its own,
    // it fences nobody.
    const plan = planOf(spec);
    await (await connectSink({ ...plan, transactionalId: `${plan.transactionalId}-check` })).close();
    return { options: withAbsolutePaths(spec.options), encoding: spec.encoding };
  },

  connect: async (spec) => connectSink(planOf(spec)),
};

function planOf(spec: SinkSpec): SinkPlan {
  const { id, options } = spec;
  const codec = choiceOption(options, CODEC, CODECS) ?? 'none';
  if (!compressionsAlgorithms[codec].available) {
    const hint = 'Run Freshet on Node 22.15 or later, or use gzip, snappy or lz4.';
    throw unsupported(`writing ${codec} on Node ${process.versions.node}`, { hint });
  }
  return {
    settings: settingsOf(options),
    encode: messageEncoder(spec),
    transactionalId: `${nameOption(options, ID_PREFIX, 'freshet')}-${id}`,
    group: `${nameOption(options, GROUP_PREFIX, 'freshet')}-${id}`,
    timeoutMs: positiveOption(options, TIMEOUT, DEFAULT_TIMEOUT_MS),
    batchBytes: positiveOption(options, BATCH_SIZE, DEFAULT_BATCH_BYTES),
    codec,
  };
}

function positiveOption(options: Options, name: string, fallback: number): number {
  if (!(name in options)) return fallback;
  const count = countOption(options, name);
  if (count === 0) throw invalidOption(name, options[name], 'more than zero');
  return count;
}
