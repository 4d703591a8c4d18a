import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { FORMAT_VERSION } from '../../storage/frame.ts';
import { logName } from '../../storage/log/format.ts';
import { fileTail } from '../../storage/log/tail.ts';
import { EntryWriter } from '../../storage/lsm/entry.ts';
import { merge } from '../../storage/lsm/merge.ts';
import { Run } from '../../storage/lsm/run.ts';
import { Storage } from '../../storage/storage.ts';
import { StoreUnavailable } from '../../storage/store.ts';
import { forEach } from '../../types/deferred.ts';
import { memoryTail } from '../support/engine.ts';
import { manualClock } from '../support/manual-clock.ts';
import { MemoryStore } from '../support/memory-store.ts';
import { WatchedStore } from '../support/watched-store.ts';

const root = mkdtempSync(join(tmpdir(), 'freshet-log-'));
afterAll(() => rmSync(root, { recursive: true }));

const FENCED = { code: '57P01', message: 'another writer has taken over memory' };
let writerCount = 0;

/** A writer whose every record is a word, which it also adds to a table. */
async function open(memory, options = {}) {
  const { tail = memoryTail(), store = new WatchedStore(memory), clock = manualClock(++writerCount) } = options;
  const [failures, warnings] = [[], []];
  const { storage, records } = await Storage.open({
    store,
    tail,
    clock,
    merge,
    memtableBytes: 2 ** 20,
    scratch: new MemoryStore(),
    cacheBounds: { blockBytes: 0, indexBytes: 0 },
    warn: (message) => warnings.push(message),
    onCompacted() {},
    onFailure: (cause) => failures.push(cause),
  });
  let step = storage.epoch * 1000;
  function apply(payload) {
    const entries = new EntryWriter();
    entries.begin();
    entries.out.append(payload);
    entries.add(0, 1);
    storage.lsm.write(0, new Run(entries.out.written()));
  }
  function append(word) {
    storage.log.append({ step: ++step, payload: Buffer.from(word) });
    apply(Buffer.from(word));
    return storage.log;
  }
  /** A word that was applied twice shows twice. */
  async function words() {
    const found = [];
    await forEach(storage.lsm.tree(0).scan(), (at) => found.push(at.key().toString().repeat(at.weight)) > 0);
    return found.join('');
  }
  for (const { payload } of records) apply(payload);
  const commit = (word) => append(word).syncStore();
  const checkpoint = () => storage.checkpoint(step);
  return { storage, store, clock, records, failures, warnings, append, commit, checkpoint, words };
}

const recovered = async (memory, options) => (await open(memory, options)).words();

/** `a` and `b` are in a checkpoint, and `c` and `d` in the log after it. */
async function used(options) {
  const memory = new MemoryStore();
  const writer = await open(memory, options);
  for (const word of 'ab') await writer.commit(word);
  await writer.checkpoint();
  for (const word of 'cd') await writer.commit(word);
  return { memory, writer };
}

function copyOf(memory) {
  const copy = new MemoryStore();
  for (const [name, bytes] of memory.objects) copy.objects.set(name, Buffer.from(bytes));
  return copy;
}

describe('the log', () => {
  test('gives back only what follows the checkpoint, through any number of takeovers', async () => {
    const { memory } = await used();
    for (const epoch of [2, 3]) {
      const { storage, records, words } = await open(memory);
      expect([storage.epoch, records.map(({ payload }) => `${payload}`), await words()]).toEqual([
        epoch,
        ['c', 'd'],
        'abcd',
      ]);
    }
  });

  test('lets the commits that arrive during a write share the next', async () => {
    const { memory, writer } = await used();
    const { reached, resume } = writer.store.stall('before', 'create', 'log/');
    writer.store.calls.length = 0;
    const first = writer.commit('e');
    await reached;
    const rest = [...'fgh'].map(writer.commit);
    resume();
    await Promise.all([first, ...rest]);
    expect([writer.store.calls.length, await recovered(memory)]).toEqual([2, 'abcdefgh']);
  });

  test('stores a record that nobody waits for within a second', async () => {
    const { memory, writer } = await used();
    writer.append('e');
    await writer.clock.advance(1000);
    expect(await recovered(memory)).toBe('abcde');
  });

  test('repeats a write whose answer was lost, and holds it once', async () => {
    const { memory, writer } = await used();
    writer.store.after = () => {
      writer.store.after = () => {};
      throw new StoreUnavailable(memory, 'timed out');
    };
    const committed = writer.commit('e');
    for (let i = 0; i < 2; i++) await writer.clock.advance(100);
    await committed;
    expect([writer.failures, await recovered(memory)]).toEqual([[], 'abcde']);
  });

  test('writes nothing, anywhere, once it is closed', async () => {
    const folder = mkdtempSync(join(root, 'closed-'));
    const { memory, writer } = await used({ tail: fileTail(folder) });
    const log = writer.append('e');
    await writer.storage.close();
    for (const sync of [log.syncLocal(), log.syncStore()]) await expect(sync).rejects.toThrow('has stopped');
    expect([readdirSync(folder), writer.clock.timers.size, await recovered(memory)]).toEqual([[], 0, 'abcd']);
  });
});

describe('a second writer', () => {
  test('fences the first, which acknowledges nothing more', async () => {
    const { memory, writer: first } = await used();
    const second = await open(memory);
    for (const word of 'xy') await expect(first.commit(word)).rejects.toMatchObject(FENCED);
    await expect(first.checkpoint()).rejects.toMatchObject(FENCED);
    await second.commit('e');
    expect([first.failures[0], await recovered(memory)]).toMatchObject([FENCED, 'abcde']);
  });

  test('is noticed by an idle first', async () => {
    const { memory, writer } = await used();
    await writer.storage.poll();
    await open(memory);
    await expect(writer.storage.poll()).rejects.toMatchObject(FENCED);
  });

  test('still fences one that stalled through later checkpoints and takeovers', async () => {
    const { memory, writer } = await used();
    const { reached, resume } = writer.store.stall('before', 'create', 'log/');
    const stalled = writer.commit('x');
    await reached;
    for (const words of ['ef', 'gh', 'ij']) {
      const next = await open(memory);
      for (const word of words) await next.commit(word).then(next.checkpoint);
    }
    resume();
    await expect(stalled).rejects.toMatchObject(FENCED);
    expect(await recovered(memory)).toBe('abcdefghij');
  });

  test.each([false, true])('is unharmed by a late manifest (with a write in doubt: %s)', async (inDoubt) => {
    const { memory, writer: first } = await used();
    // Its next manifest has no use for the file that the present one names.
    first.storage.lsm.drop(0);
    const manifest = first.store.stall('before', 'create', 'manifests/');
    const checkpoint = first.checkpoint();
    checkpoint.catch(() => {});
    await manifest.reached;
    const write = first.store.stall('after', 'create', 'log/');
    if (inDoubt) await Promise.race([first.commit('e'), write.reached]);
    const second = await open(memory);
    manifest.resume();
    await first.clock.advance(0);
    write.resume();
    await expect(checkpoint).rejects.toMatchObject(FENCED);
    const expected = inDoubt ? 'abcde' : 'abcd';
    expect(await second.words()).toBe(expected);
    await second.checkpoint();
    expect(await recovered(memory)).toBe(expected);
  });

  test.each([
    ['create', 'log/'],
    ['get', 'log/'],
    ['get', 'manifests/'],
  ])('starts over if it stalls at %s %s while the first collects what it was after', async (method, prefix) => {
    const { memory, writer: first } = await used();
    const store = new WatchedStore(memory);
    const { reached, resume } = store.stall('before', method, prefix);
    const opening = open(memory, { store });
    await reached;
    for (const word of 'efg') await first.commit(word).then(first.checkpoint);
    resume();
    expect(await (await opening).words()).toBe('abcdefg');
    await expect(first.commit('x')).rejects.toMatchObject(FENCED);
  });

  test('gets in even if the first is so busy that it wins every race', async () => {
    const { memory, writer: first } = await used();
    const [store, clock] = [new WatchedStore(memory), manualClock(-1)];
    let [words, stopped] = ['abcd', undefined];
    store.before = async (method) => {
      if (method !== 'create' || stopped) return;
      await first.commit('e');
      words += 'e';
    };
    const opening = open(memory, { store, clock });
    for (let turn = 1; turn <= 30; turn++) {
      await clock.advance(1000);
      if (turn % 5 === 0) stopped ??= await first.storage.poll().catch((error) => error);
    }
    expect([stopped, await (await opening).words()]).toMatchObject([FENCED, words]);
    expect(await memory.list('claims')).toEqual([]);
  });

  test('that starts with others on an empty store leaves one writer', async () => {
    const memory = new MemoryStore();
    const writers = await Promise.all([open(memory), open(memory), open(memory)]);
    const outcomes = await Promise.allSettled(writers.map((writer) => writer.commit('a')));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
    expect(await recovered(memory)).toBe('a');
  });
});

describe('the local tail', () => {
  /** `e` has reached the store since it was in the tail, and `f` and `g` have not. */
  async function crashed() {
    const folder = mkdtempSync(join(root, 'tail-'));
    const { memory, writer } = await used({ tail: fileTail(folder) });
    const backup = copyOf(memory);
    await writer.append('e').syncLocal();
    await writer.storage.log.syncStore();
    for (const word of 'fg') await writer.append(word).syncLocal();
    await writer.storage.close();
    async function reopen(store) {
      const next = await open(store, { tail: fileTail(folder) });
      return next.words().then((words) => next.storage.close().then(() => [words, ...next.warnings]));
    }
    return { folder, memory, backup, reopen };
  }

  test('enters the store at recovery, once', async () => {
    const { memory, reopen } = await crashed();
    expect(await reopen(memory)).toEqual(['abcdefg']);
    expect(await recovered(memory)).toBe('abcdefg');
    expect(await reopen(memory)).toEqual(['abcdefg']);
  });

  test('does not repeat records that the store got after all', async () => {
    const tail = memoryTail();
    const { memory, writer } = await used({ tail });
    await writer.append('e').syncLocal();
    await writer.commit('f');
    expect(await recovered(memory, { tail })).toBe('abcdef');
  });

  test('is read up to wherever it is torn', async () => {
    const { folder, memory, reopen } = await crashed();
    const whole = readFileSync(join(folder, 'tail'));
    const outcomes = [];
    for (let length = 0; length <= whole.length; length += length < whole.length - 40 ? 9 : 1) {
      const torn = Buffer.concat([whole.subarray(0, length), Buffer.alloc(length % 2 ? 50 : 0)]);
      writeFileSync(join(folder, 'tail'), torn);
      outcomes.push((await reopen(copyOf(memory)))[0]);
    }
    expect([...new Set(outcomes)]).toEqual(['abcde', 'abcdef', 'abcdefg']);
  });

  test.each([
    ['is whole', 'abcdefg', (bytes) => bytes, []],
    ['is empty', 'abcde', (bytes) => bytes.subarray(0, 0), []],
    ['has a damaged header', 'abcde', (bytes) => bytes.fill(0, 0, 1), ['may be lost']],
    ['has a damaged record', 'abcdef', (bytes) => bytes.fill(~bytes.at(-1), bytes.length - 1), ['may be lost']],
  ])('that %s gives %s, and a warning if something is left out', async (_, words, change, warnings) => {
    const { folder, memory, reopen } = await crashed();
    writeFileSync(join(folder, 'tail'), change(readFileSync(join(folder, 'tail'))));
    expect(await reopen(memory)).toEqual([words, ...warnings.map((text) => expect.stringContaining(text))]);
  });

  test.each([
    ['another writer has overtaken', 'abcde', ({ memory }) => open(memory).then(() => memory)],
    ['is ahead of a restored copy', 'abcd', ({ backup }) => backup],
    ['belongs to another database', 'abcd', async () => (await used()).memory],
  ])('that %s is set aside', async (_, words, storeOf) => {
    const scene = await crashed();
    const outcome = await scene.reopen(await storeOf(scene));
    const [aside] = readdirSync(scene.folder);
    expect(aside).toMatch(/^tail\.\w{16}-1$/);
    expect(outcome).toEqual([words, expect.stringContaining(aside)]);
  });
});

describe('a store is refused, and left untouched,', () => {
  const manifestOf = ({ objects }) => [...objects.keys()].find((name) => name.startsWith('manifests/'));
  const flip = (objects, name) => objects.get(name).fill(objects.get(name).at(-2) ^ 1, objects.get(name).length - 2);
  const cut = (objects, name) => objects.set(name, objects.get(name).subarray(0, -3));
  const replace = (objects, name) => objects.set(name, Buffer.from('something else'));
  const upgrade = (objects, name) => objects.get(name).writeInt16BE(FORMAT_VERSION + 1, 5);

  async function expectRefusal(memory, code, message) {
    const before = copyOf(memory).objects;
    await expect(open(memory)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
    expect(memory.objects).toEqual(before);
  }

  describe.each([
    ['its manifest', manifestOf],
    ['a log object', () => logName(3)],
    ['its last log object', () => logName(4)],
  ])('if %s', (_, nameIn) => {
    test.each([
      ['has changed', flip, 'XX001', 'a checksum does not match'],
      ['is cut short', cut, 'XX001', 'it is cut short'],
      ['is not ours', replace, 'XX001', 'it is not a Freshet'],
      ['has a newer format', upgrade, '0A000', 'upgrade Freshet'],
    ])('%s', async (_, damage, code, problem) => {
      const { memory } = await used();
      const name = nameIn(memory);
      damage(memory.objects, name);
      await expectRefusal(memory, code, `"${name}".*${problem}`);
    });
  });

  test('if its log has a gap', async () => {
    const { memory } = await used();
    memory.objects.delete(logName(3));
    await expectRefusal(memory, 'XX001', `"${logName(3)}" is missing`);
  });

  test('if it has lost its manifest, and would otherwise look empty', async () => {
    const { memory, writer } = await used();
    await writer.checkpoint();
    memory.objects.delete(manifestOf(memory));
    await expectRefusal(memory, 'XX001', `"${logName(1)}" is missing.*no manifest`);
  });
});

describe('garbage', () => {
  const namesIn = ({ objects }, folder) => [...objects.keys()].filter((name) => name.startsWith(folder));

  test('of a writer that died is collected by the next', async () => {
    const { memory, writer } = await used();
    await writer.storage.lsm.flush();
    const [kept, orphan] = namesIn(memory, 'files/');
    await (await open(memory)).checkpoint();
    expect([kept, orphan].map((name) => memory.objects.has(name))).toEqual([true, false]);
    expect(namesIn(memory, 'manifests/')).toHaveLength(1);
    expect(namesIn(memory, 'log/')).toEqual([logName(0), logName(5)]);
  });

  test('that a reader held through the last checkpoint goes without another', async () => {
    const { memory, writer } = await used();
    const snapshot = writer.storage.lsm.snapshot();
    writer.storage.lsm.drop(0);
    await writer.checkpoint();
    await writer.storage.poll();
    expect(namesIn(memory, 'files/')).toHaveLength(1);
    snapshot.release();
    await writer.storage.poll();
    expect(namesIn(memory, 'files/')).toEqual([]);
  });
});
