/**
 * The `file` sink. It keeps its record in a hidden folder beside its files, so those may be taken away at any time:
 *
 *     .freshet-ID/session-X/       where one session writes. A new session removes all others, which fences them
 *     .freshet-ID/commit-STEP/     the last commit, with its file until that has been moved out
 *
 * A commit:
 *
 * 1. writes and syncs its file in a draft folder, inside that of its session;
 * 2. renames the draft to `commit-STEP`, and syncs that. From here on it counts;
 * 3. moves the file to where readers look, and syncs that. After a crash, the next session does this;
 * 4. removes the folder of the commit before it.
 */

import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { access, type FileHandle, mkdir, open, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, SqlError, SqlState } from '../../types/errors.ts';
import { checkOutput, OUTPUT_OPTIONS, OutputSession, type Target } from '../content/output.ts';
import { invalidOption, refuseUnknown, requiredOption } from '../options.ts';
import type { SinkConnector } from '../sink.ts';
import { statOf } from './disk.ts';

const SESSION = 'session-';
const FENCED = 'fenced-';
const COMMIT = 'commit-';
const UNNAMED = 'file';

export const fileSink: SinkConnector = {
  async check(spec) {
    refuseUnknown(spec.options, ['connector', 'path', ...OUTPUT_OPTIONS], 'the file sink');
    const path = requiredOption(spec.options, 'path', 'the file sink');
    if (path.includes('\0')) throw invalidOption('path', path.replaceAll('\0', ''), 'no zero byte');
    const { options, encoding } = checkOutput(spec);
    await checkFolder(resolve(path));
    return { options: { ...options, path: resolve(path) }, encoding };
  },
  async connect(spec) {
    const target = new Folder(spec.options.path, spec.id);
    await target.takeOver();
    return new OutputSession(spec, target);
  },
};

function failure(folder: string, error: unknown): SqlError {
  const { code } = error as NodeJS.ErrnoException;
  const isRefused = code === 'EACCES' || code === 'EPERM' || code === 'EROFS';
  const state = isRefused ? SqlState.insufficientPrivilege : code === 'ENOSPC' ? SqlState.diskFull : SqlState.ioError;
  return new SqlError(state, `could not write to "${folder}": ${messageOf(error)}`);
}

/** The folder is made when the sink starts, so for now the nearest that exists must allow that. */
async function checkFolder(folder: string): Promise<void> {
  const stats = await statOf(folder);
  if (!stats) return checkFolder(dirname(folder));
  if (!stats.isDirectory()) {
    const hint = 'The path of a file sink is a folder, which gets a file for each commit.';
    throw new SqlError(SqlState.wrongObjectType, `"${folder}" is not a folder`, { hint });
  }
  await access(folder, constants.W_OK | constants.X_OK).catch((error: unknown) =>
    Promise.reject(failure(folder, error)),
  );
}

async function syncFolder(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOENT';
}

/** Two sessions may tidy up at once. */
function unlessDone<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (isMissing(error) ? undefined : Promise.reject(error)));
}

class Folder implements Target {
  committedStep: number | undefined;
  readonly #path: string;
  readonly #record: string;
  readonly #session: string;
  readonly #draft: string;
  #file: FileHandle | undefined;

  constructor(path: string, id: string) {
    this.#path = path;
    this.#record = join(path, `.freshet-${id}`);
    this.#session = join(this.#record, SESSION + randomUUID());
    this.#draft = join(this.#session, 'draft');
  }

  takeOver(): Promise<void> {
    return this.#explained(async () => {
      const made = await mkdir(this.#session, { recursive: true });
      for (let folder = this.#record; made?.length && folder.length >= made.length; folder = dirname(folder)) {
        await syncFolder(dirname(folder));
      }
      for (const name of await readdir(this.#record)) {
        const path = join(this.#record, name);
        if (name.startsWith(COMMIT) || path === this.#session) continue;
        // Removing takes many calls, between which its owner could still commit. Renaming takes one.
        const fenced = join(this.#record, FENCED + randomUUID());
        await unlessDone(rename(path, fenced));
        await rm(fenced, { recursive: true, force: true, maxRetries: 3 });
      }
      const commits = (await readdir(this.#record)).filter((name) => name.startsWith(COMMIT));
      for (const step of commits.map((name) => Number(name.slice(COMMIT.length))).sort((a, b) => a - b)) {
        await this.#complete(step);
      }
    });
  }

  append(bytes: Buffer): Promise<void> {
    return this.#explained(async () => {
      if (!this.#file) {
        await mkdir(this.#draft);
        this.#file = await open(join(this.#draft, UNNAMED), 'wx');
      }
      if (bytes.length > 0) await this.#file.appendFile(bytes);
    });
  }

  publish(step: number, name: string | undefined): Promise<void> {
    return this.#explained(async () => {
      if (name === undefined) await mkdir(this.#draft);
      else {
        await this.#file?.sync();
        await this.#file?.close();
        this.#file = undefined;
        await rename(join(this.#draft, UNNAMED), join(this.#draft, name));
        await syncFolder(this.#draft);
      }
      await rename(this.#draft, this.#commitOf(step));
      await this.#complete(step);
    });
  }

  async #complete(step: number): Promise<void> {
    const commit = this.#commitOf(step);
    await syncFolder(this.#record);
    for (const name of (await unlessDone(readdir(commit))) ?? []) {
      await unlessDone(rename(join(commit, name), join(this.#path, name)));
      await syncFolder(this.#path);
    }
    if (this.committedStep !== undefined) await unlessDone(rmdir(this.#commitOf(this.committedStep)));
    this.committedStep = step;
  }

  #commitOf(step: number): string {
    return join(this.#record, COMMIT + step);
  }

  async #explained(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const isFenced = isMissing(error) && !(await statOf(this.#session));
      throw failure(
        this.#path,
        isFenced ? 'the sink has been started elsewhere, or its hidden folder was removed' : error,
      );
    }
  }

  async close(): Promise<void> {
    await this.#file?.close().catch(() => {});
    await rm(this.#session, { recursive: true, force: true }).catch(() => {});
  }
}
