/**
 * The `s3` sink. Its record is a hidden object beside its files, which is only ever written on condition that
 * nobody else has written it since. A commit:
 *
 * 1. starts a multipart upload, which shows nothing until it is completed;
 * 2. notes that upload in the record. A session that has been fenced stops here;
 * 3. sends the parts, and completes the upload. From here on it counts;
 * 4. puts its step in the record.
 *
 * A new session writes the record, which fences all others. Then it aborts any upload that is noted there, and looks
 * whether that had been completed first.
 */

import { createHash, randomUUID } from 'node:crypto';
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { statusOf } from '../../storage/stores/s3-client.ts';
import { SqlError, SqlState } from '../../types/errors.ts';
import { checkOutput, OUTPUT_OPTIONS, OutputSession, type Target } from '../content/output.ts';
import { invalidOption, refuseUnknown } from '../options.ts';
import type { SinkConnector, SinkSpec } from '../sink.ts';
import { BUCKET_OPTIONS, Bucket, CREDENTIALS, checkBucketOptions } from './bucket.ts';
import { Spool } from './spool.ts';

const WRITE_LIMITS = { timeoutMs: 20_000, attempts: 3 };
const CHECK_LIMITS = { timeoutMs: 5000, attempts: 2 };
const PART_BYTES = 8 * 1024 * 1024;
const MAX_PARTS = 10_000;

const NOT_FOUND = 404;
const CONFLICT = 409;
const PRECONDITION_FAILED = 412;

interface Upload {
  readonly step: number;
  readonly key: string;
  readonly id: string;
}

interface Progress {
  readonly step?: number;
  readonly upload?: Upload;
}

export const s3Sink: SinkConnector = {
  credentials: CREDENTIALS,
  async check(spec) {
    refuseUnknown(spec.options, [...BUCKET_OPTIONS, 's3.path', ...OUTPUT_OPTIONS], 'the s3 sink');
    checkBucketOptions(spec.options, 'the s3 sink');
    const stored = checkOutput(spec);
    const target = new Prefix(spec, new Bucket(spec.options, CHECK_LIMITS));
    await target.checkAccess().finally(() => target.close());
    return stored;
  },
  async connect(spec) {
    const target = new Prefix(spec, new Bucket(spec.options, WRITE_LIMITS));
    try {
      await target.takeOver();
    } catch (error) {
      await target.close();
      throw error;
    }
    return new OutputSession(spec, target);
  },
};

/** Empty, or ending in a slash. */
function prefixOf(path = ''): string {
  const names = path.split('/').filter(Boolean);
  if (path.includes('://') || names.includes('.') || names.includes('..')) {
    throw invalidOption('s3.path', path, 'a folder within the bucket, such as exports/orders');
  }
  return names.map((name) => `${name}/`).join('');
}

function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: Error) =>
    statusOf(error) === NOT_FOUND && error.name !== 'NoSuchBucket' ? undefined : Promise.reject(error),
  );
}

function isOutrun(error: unknown): boolean {
  return statusOf(error) === PRECONDITION_FAILED || statusOf(error) === CONFLICT;
}

class Prefix implements Target {
  committedStep: number | undefined;
  readonly #bucket: Bucket;
  readonly #prefix: string;
  readonly #record: { readonly Bucket: string; readonly Key: string };
  readonly #spool = new Spool();
  /** Of the record, as this session last saw it. */
  #etag: string | undefined;

  constructor({ id, options }: SinkSpec, bucket: Bucket) {
    this.#bucket = bucket;
    this.#prefix = prefixOf(options['s3.path']);
    this.#record = { Bucket: bucket.name, Key: `${this.#prefix}.freshet-${id}` };
  }

  /** An upload that is aborted shows the right to write, and leaves nothing. */
  checkAccess(): Promise<void> {
    return this.#explained(async () => {
      const { client, name } = this.#bucket;
      await client.send(new ListObjectsV2Command({ Bucket: name, Prefix: this.#prefix, MaxKeys: 1 }));
      const { UploadId } = await client.send(new CreateMultipartUploadCommand(this.#record));
      await client.send(new AbortMultipartUploadCommand({ ...this.#record, UploadId }));
    });
  }

  takeOver(): Promise<void> {
    return this.#explained(async () => {
      const { client, name } = this.#bucket;
      const found = await unlessMissing(client.send(new GetObjectCommand(this.#record)));
      const progress = this.#parse((await found?.Body?.transformToString()) ?? '{}');
      this.#etag = found?.ETag;
      const outdated = this.#etag;
      await this.#note(progress);
      await this.#checkConditions(progress, outdated);
      this.committedStep = progress.step;

      const { upload } = progress;
      if (!upload) return;
      const object = { Bucket: name, Key: upload.key };
      await unlessMissing(client.send(new AbortMultipartUploadCommand({ ...object, UploadId: upload.id })));
      if (await unlessMissing(client.send(new HeadObjectCommand(object)))) this.committedStep = upload.step;
      await this.#note({ step: this.committedStep });
    });
  }

  #parse(text: string): Progress {
    try {
      const { step, upload } = JSON.parse(text);
      return { step, upload };
    } catch {
      throw new SqlError(
        SqlState.dataCorrupted,
        `the sink's record "${this.#bucket.urlOf(this.#record.Key)}" is damaged`,
      );
    }
  }

  /** Conditions are all that keeps two sessions apart, so this writes as an earlier one would, and must be refused. */
  async #checkConditions(progress: Progress, outdated: string | undefined): Promise<void> {
    try {
      await this.#put(progress, outdated ?? `"${'0'.repeat(32)}"`);
    } catch (error) {
      if (isOutrun(error)) return;
      throw error;
    }
    const message = `the store of ${this.#bucket.urlOf(this.#prefix)} ignores If-Match, which the s3 sink needs`;
    throw new SqlError(SqlState.featureNotSupported, message);
  }

  append(bytes: Buffer): Promise<void> {
    return this.#spool.append(bytes);
  }

  publish(step: number, name: string | undefined): Promise<void> {
    return this.#explained(async () => {
      if (name !== undefined) await this.#upload(step, this.#prefix + name);
      await this.#note({ step });
      this.committedStep = step;
      await this.#spool.clear();
    });
  }

  async #upload(step: number, key: string): Promise<void> {
    const { client, name } = this.#bucket;
    const { UploadId = '' } = await client.send(new CreateMultipartUploadCommand({ Bucket: name, Key: key }));
    const upload = { Bucket: name, Key: key, UploadId };
    await this.#note({ step: this.committedStep, upload: { step, key, id: UploadId } }).catch(
      async (error: unknown) => {
        // No later session will hear of it.
        if (isOutrun(error)) await client.send(new AbortMultipartUploadCommand(upload)).catch(() => {});
        throw error;
      },
    );

    const { size } = this.#spool;
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
    const parts: CompletedPart[] = [];
    for (let start = 0; start < size; start += partBytes) {
      const Body = await this.#spool.read(start, Math.min(size, start + partBytes));
      const PartNumber = parts.length + 1;
      const ContentMD5 = createHash('md5').update(Body).digest('base64');
      const { ETag } = await client.send(new UploadPartCommand({ ...upload, PartNumber, Body, ContentMD5 }));
      parts.push({ PartNumber, ETag });
    }
    await client.send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts: parts } }));
  }

  async #note(progress: Progress): Promise<void> {
    this.#etag = await this.#put(progress, this.#etag);
  }

  /** An ETag may be no more than a hash, so no two records are the same. */
  async #put(progress: Progress, etag: string | undefined): Promise<string | undefined> {
    const Body = JSON.stringify({ ...progress, nonce: randomUUID() });
    const condition = etag === undefined ? { IfNoneMatch: '*' } : { IfMatch: etag };
    return (await this.#bucket.client.send(new PutObjectCommand({ ...this.#record, ...condition, Body }))).ETag;
  }

  async #explained(work: () => Promise<void>): Promise<void> {
    const action = `write to ${this.#bucket.urlOf(this.#prefix)}`;
    try {
      await work();
    } catch (error) {
      if (!isOutrun(error) && (error as Error).name !== 'NoSuchUpload') throw this.#bucket.explain(action, error);
      throw new SqlError(
        SqlState.objectNotInPrerequisiteState,
        `could not ${action}: the sink has been started elsewhere`,
      );
    }
  }

  async close(): Promise<void> {
    this.#bucket.close();
    await this.#spool.clear();
  }
}
