import { execFileSync } from 'node:child_process';
import { closeSync, fstatSync, mkdtempSync, openSync, readv, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { FileReads } from '../../storage/stores/file-reads.ts';
import { MAX_KEPT_FILES } from '../../storage/stores/open-files.ts';
import { PieceFolder } from '../../storage/stores/piece-folder.ts';
import { noise } from '../support/store-contract.ts';

vi.mock('node:fs', async (original) => {
  const real = await original();
  const watched = ['openSync', 'closeSync', 'fstatSync', 'readv'].map((name) => [name, vi.fn(real[name])]);
  return { ...real, ...Object.fromEntries(watched) };
});

const folder = mkdtempSync(join(tmpdir(), 'freshet-reads-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** Only the odd ones exist. */
const seeds = [...Array(3 * MAX_KEPT_FILES).keys()];
const pathOf = (seed) => join(folder, `${seed}`);
for (const seed of seeds) if (seed % 2) writeFileSync(pathOf(seed), noise(9, seed));
const openCount = () =>
  openSync.mock.results.filter(({ type }) => type === 'return').length - closeSync.mock.calls.length;

let files: FileReads;
let spareMemoryBytes: number;
beforeEach(() => {
  vi.clearAllMocks();
  spareMemoryBytes = 0;
  files = new FileReads(() => spareMemoryBytes);
});
afterEach(() => {
  files.close();
  vi.useRealTimers();
  vi.restoreAllMocks();
  expect(openCount()).toBe(0);
});

test('any number of reads may be under way, whether they fail or not', async () => {
  const read = (seed) => files.read(pathOf(seed), 2, 9).catch(({ code }) => code);
  expect(await Promise.all(seeds.map(read))).toEqual(
    seeds.map((seed) => (seed % 2 ? noise(9, seed).subarray(2) : 'ENOENT')),
  );
  expect(openCount()).toBe(0);
});

describe('with few descriptors', () => {
  const failNextOpen = () =>
    openSync.mockImplementationOnce(() => {
      throw Object.assign(new Error('too many open files'), { code: 'EMFILE' });
    });

  test('few files are kept', () => {
    const module = new URL('../../storage/stores/open-files.ts', import.meta.url).href;
    const script = 'import(process.argv[1]).then((files) => process.stdout.write(String(files.MAX_KEPT_FILES)))';
    const node = [process.execPath, '--import', 'tsx', '-e', script, module];
    expect(`${execFileSync('sh', ['-c', 'ulimit -n 1024 && exec "$@"', 'sh', ...node])}`).toBe('128');
  });

  test('kept files make way for a read', async () => {
    files.lend(pathOf(1), 0, 9, Buffer.from);
    failNextOpen();
    expect(await files.read(pathOf(3), 0, 9)).toEqual(noise(9, 3));
    expect(openCount()).toBe(0);
  });

  test('a cached piece that cannot be opened stays', async () => {
    const pieces = new PieceFolder(join(folder, 'pieces'), 100_000);
    const key = `${'0'.repeat(32)}-0`;
    await pieces.write(key, noise(9, 1));
    failNextOpen();
    expect(await pieces.read(key, 0, 9)).toBeUndefined();
    expect(await pieces.read(key, 0, 9)).toEqual(noise(9, 1));
  });
});

/** Each read that is timed seems to take this long. */
function timeReads(readMs: number): void {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => {
    now += readMs;
    return now;
  });
}

describe('a file that is read again and again', () => {
  const MIB = 2 ** 20;
  const path = join(folder, 'large');
  writeFileSync(path, Buffer.alloc(40 * MIB));

  function lendOften(readMs: number, count = 12): void {
    timeReads(readMs);
    for (let i = 0; i < count; i++) expect(files.lend(path, i, 9, ({ length }) => length)).toBe(9);
  }

  /** Where it was read in bulk, once only the kept file is open. */
  async function bulkOffsets(kept = 1) {
    await vi.waitFor(() => expect(openCount()).toBe(kept), 20_000);
    return readv.mock.calls.map(([, , offset]) => offset / MIB);
  }

  test.each([
    ['is read through if it is slow and fits in spare memory', 1, 12, 80, [0, 32]],
    ['is left alone if it is quick', 0, 12, 80, []],
    ['is left alone after a few slow reads', 1, 7, 80, []],
    ['is left alone if memory is short', 1, 12, 79, []],
  ])('%s', async (_, readMs, count, spareMib, offsets) => {
    spareMemoryBytes = spareMib * MIB;
    lendOften(readMs, count);
    expect(await bulkOffsets()).toEqual(offsets);
  });

  test.each([
    ['it is forgotten', () => files.forget(path)],
    ['all are closed', () => files.close()],
  ])('is read no further when %s', async (_, stop) => {
    spareMemoryBytes = Infinity;
    lendOften(1);
    stop();
    expect(await bulkOffsets(0)).toEqual([0]);
  });

  const fail = () => {
    throw new Error('EIO');
  };

  test.each([
    ['its size cannot be found', () => fstatSync.mockImplementationOnce(fail), [0, 32]],
    ['it cannot be opened again', () => openSync.mockImplementationOnce(fail), []],
    ['reading it through fails', () => readv.mockImplementationOnce((...args) => args[3](new Error('EIO'))), [0]],
  ])('is still lent when %s', async (_, spoil, offsets) => {
    spareMemoryBytes = Infinity;
    lendOften(0, 1);
    spoil();
    lendOften(1);
    expect(await bulkOffsets()).toEqual(offsets);
  });
});

describe.each([
  ['quick', 0],
  ['slow', 100],
])('lending from a %s disk', (_, readMs) => {
  const lend = (seed, length = 7, use = Buffer.from) => files.lend(pathOf(seed), 2, length, use);

  beforeEach(async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    timeReads(readMs);
    // One slow read may be only a pause of the thread.
    expect([lend(1), lend(1)]).toEqual([expect.any(Buffer), expect.any(Buffer)]);
    for (let i = 0; i < 30; i++) await lend(1);
  });

  test('waits only if the disk is slow', async () => {
    const lent = lend(1);
    expect(lent instanceof Promise).toBe(readMs > 0);
    expect(await lent).toEqual(noise(9, 1).subarray(2));
    expect(openSync).toHaveBeenCalledTimes(1);
  });

  test('gives each its own bytes, and keeps a bounded number of files open', async () => {
    expect(await Promise.all(seeds.map((seed) => lend(seed)))).toEqual(
      seeds.map((seed) => (seed % 2 ? noise(9, seed).subarray(2) : undefined)),
    );
    expect(openCount()).toBeLessThanOrEqual(MAX_KEPT_FILES);
  });

  test('gives nothing for a short read, and passes on what its user throws', async () => {
    expect(await lend(1, 8)).toBeUndefined();
    await expect(async () => lend(1, 7, () => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  });

  test('finishes a read of a file that is forgotten meanwhile', async () => {
    const lent = lend(1);
    files.forget(pathOf(1));
    expect(await lent).toEqual(noise(9, 1).subarray(2));
    expect(openCount()).toBe(0);
  });

  test('closes its files when it is left alone', () => {
    expect(openCount()).toBe(1);
    vi.runAllTimers();
    expect(openCount()).toBe(0);
  });
});
