/** The `s3` source: the objects that a pattern names, and more as they appear. Each is a partition, and never grows. */

import { SqlError, SqlState } from '../../types/errors.ts';
import type { Chunk, Position, ReadRequest, Source, SourceConnector, SourceSpec } from '../connector.ts';
import { type Content, MAX_OPEN_PARTITIONS, type Place } from '../content/content.ts';
import { keyPattern } from '../content/pattern.ts';
import { ContentReader, METADATA, probe } from '../content/reader.ts';
import { encodingByName } from '../formats/formats.ts';
import { choiceOption, countOption, invalidOption, type Options, refuseUnknown } from '../options.ts';
import { Blocks } from './blocks.ts';
import { BUCKET_OPTIONS, Bucket, CONNECTION_OPTIONS, CREDENTIALS, checkBucketOptions } from './bucket.ts';
import { Listing, type S3Object } from './listing.ts';

const REFRESH = 'refresh.interval.sec';
const DEFAULT_REFRESH_SECONDS = 5;
const MAX_REFRESH_SECONDS = 86_400;
/** Steps wait for reads, and nothing but FLUSH waits for a listing. */
const READ_LIMITS = { timeoutMs: 2000, attempts: 2 };
const LIST_LIMITS = { timeoutMs: 5000, attempts: 2 };
const MAX_PROBED_OBJECTS = 8;
const OBJECTS_AHEAD = 8;
const CURE = 'Put the object back as it was, or drop the source and create it again.';

interface ObjectPosition extends Place {
  readonly etag: string;
  readonly size: number;
}

export const s3Source: SourceConnector = {
  kind: 'range',
  metadata: METADATA,
  credentials: CREDENTIALS,
  connectionOptions: [...CONNECTION_OPTIONS, REFRESH],
  async check(spec) {
    const { options } = spec;
    refuseUnknown(options, [...BUCKET_OPTIONS, 'match_pattern', 'compression_format', REFRESH], 'the s3 source');
    checkBucketOptions(options, 'the s3 source');
    choiceOption(options, 'compression_format', ['gzip', 'gz']);
    const stored = { options, encoding: spec.encoding ?? encodingByName(options.match_pattern ?? '*') };
    await probe(new ObjectSource({ ...spec, ...stored }), MAX_PROBED_OBJECTS);
    return stored;
  },
  open: (spec) => new ObjectSource(spec),
};

function pollMsOf(options: Options): number {
  const seconds = REFRESH in options ? countOption(options, REFRESH) : DEFAULT_REFRESH_SECONDS;
  if (seconds >= 1 && seconds <= MAX_REFRESH_SECONDS) return seconds * 1000;
  throw invalidOption(REFRESH, options[REFRESH], `1 to ${MAX_REFRESH_SECONDS}`);
}

class ObjectSource implements Source {
  readonly maxOpenPartitions = MAX_OPEN_PARTITIONS;
  readonly #reader: ContentReader;
  readonly #listed: Bucket;
  readonly #fetched: Bucket;
  readonly #listing: Listing;
  readonly #blocks: Blocks;
  #objects: readonly S3Object[] = [];
  /** Each partition's place in `objects`. */
  #places: ReadonlyMap<string, number> = new Map();
  #known: ReadonlyMap<string, ObjectPosition> = new Map();

  constructor(spec: SourceSpec) {
    const { options } = spec;
    const pattern = options.match_pattern ?? '*';
    this.#reader = new ContentReader(spec, spec.encoding ?? encodingByName(pattern));
    this.#listed = new Bucket(options, LIST_LIMITS);
    this.#fetched = new Bucket(options, READ_LIMITS);
    this.#listing = new Listing(this.#listed, keyPattern(pattern), pollMsOf(options));
    this.#blocks = new Blocks(this.#fetched);
  }

  refresh(): Promise<void> {
    return this.#listing.refresh();
  }

  async discover(known: ReadonlyMap<string, Position>): Promise<Map<string, number>> {
    const objects = await this.#listing.objects();
    this.#objects = objects;
    this.#places = new Map(objects.map(({ key }, place) => [this.#listed.urlOf(key), place]));
    this.#known = known as ReadonlyMap<string, ObjectPosition>;
    for (const [partition, position] of this.#known) {
      if (position.offset > 0 && (this.#places.has(partition) || position.offset < position.size)) {
        this.#objectAt(partition, position);
      }
    }
    return new Map([...this.#places].map(([partition, place]) => [partition, objects[place].size]));
  }

  /** Throws unless it is still the one that `position` is in. */
  #objectAt(partition: string, position: ObjectPosition | undefined): S3Object {
    const object: S3Object | undefined = this.#objects[this.#places.get(partition) ?? -1];
    if (!object) {
      const message = `object "${partition}" was removed before all of it had been read`;
      throw new SqlError(SqlState.undefinedFile, message, { hint: CURE });
    }
    if (!position || position.etag === object.etag) return object;
    const message = `object "${partition}" was replaced after it had been read from`;
    throw new SqlError(SqlState.objectNotInPrerequisiteState, message, { hint: CURE });
  }

  async read(request: ReadRequest): Promise<Chunk> {
    const { partition } = request;
    const from = request.from?.offset ? (request.from as ObjectPosition) : undefined;
    const nothing: Chunk = { to: request.from ?? { offset: 0 }, batches: [], rejects: [] };
    if (nothing.to.offset >= request.end) return nothing;
    const object = this.#objectAt(partition, from);
    const reading = this.#reader.read(this.#contentOf(object), request, this.#known.get(partition));
    if (!from) this.#prefetchAfter(partition);
    const chunk = await reading;
    if (!chunk) return nothing;
    const to: ObjectPosition = { ...chunk.to, etag: object.etag, size: object.size };
    return { ...chunk, to };
  }

  /** Small objects would otherwise cost a round trip each. Whoever starts one of them is likely to start the next. */
  #prefetchAfter(partition: string): void {
    const isRead = (name: string): boolean => Boolean(this.#known.get(name)?.offset);
    const next = (this.#places.get(partition) as number) + 1;
    for (const object of this.#objects.slice(next, next + OBJECTS_AHEAD)) {
      if (isRead(this.#listed.urlOf(object.key)) === isRead(partition)) this.#blocks.prefetch(object, 0);
    }
  }

  #contentOf(object: S3Object): Content {
    const { key, etag, size } = object;
    const input = (start: number, end: number): Promise<Buffer> =>
      this.#blocks.read(object, start, end).catch((error: unknown) => {
        this.#listing.wakeAgain();
        throw error;
      });
    const identity = `${etag} ${key}`;
    return {
      title: `object "${this.#listed.urlOf(key)}"`,
      name: key,
      origin: key,
      identity,
      version: identity,
      size,
      state: 'fixed',
      read: async (start, end) => (await input(start, end)).subarray(0, end - start),
      readNear: async (start, end) => ({ bytes: await input(start, end), start, end }),
    };
  }

  watch(wake: () => void): void {
    this.#listing.watch(wake);
  }

  async close(): Promise<void> {
    this.#listing.close();
    this.#reader.close();
    this.#blocks.clear();
    this.#listed.close();
    this.#fetched.close();
  }
}
