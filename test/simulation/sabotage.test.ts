/** The simulation can fail: each test takes away one thing that durability rests on, and expects it to notice. */

import { afterEach, expect, test, vi } from 'vitest';
import * as tables from '../../engine/tables.ts';
import { Inode } from './disk.ts';
import { simulate } from './simulate.ts';
import { SimulatedStore } from './store.ts';

const MAX_SEEDS = 300;

afterEach(() => vi.restoreAllMocks());

/** The seed must also pass once the damage is undone, or it was not the damage that it found. */
async function expectCaught(symptom: RegExp): Promise<void> {
  for (let seed = 1; seed <= MAX_SEEDS; seed++) {
    const { failure = '' } = await simulate(seed);
    if (!symptom.test(failure)) continue;
    expect(failure).toContain(`replay.ts ${seed}`);
    vi.restoreAllMocks();
    expect((await simulate(seed)).failure).toBeUndefined();
    return;
  }
  expect.fail(`none of ${MAX_SEEDS} seeds failed with ${symptom}`);
}

test('it catches an fsync that does nothing', async () => {
  vi.spyOn(Inode.prototype, 'sync').mockImplementation(() => {});
  await expectCaught(/has lost transaction \d+, which was safe on the disk/);
});

test('it catches a fence that the old writer can write over', async () => {
  const { create } = SimulatedStore.prototype;
  vi.spyOn(SimulatedStore.prototype, 'create').mockImplementation(function (name, object) {
    if (name.startsWith('log/')) this.objects.delete(name);
    return create.call(this, name, object);
  });
  await expectCaught(/acknowledged a commit after w\d+ had fenced it|which was safe on the store/);
});

test('it catches a journal whose seal is not set', async () => {
  const { overwrite } = SimulatedStore.prototype;
  vi.spyOn(SimulatedStore.prototype, 'overwrite').mockImplementation(function (object, offset, bytes) {
    if (bytes.length > 1) overwrite.call(this, object, offset, bytes);
  });
  await expectCaught(/acknowledged a commit after w\d+ had fenced it|has lost transaction/);
});

test("it catches a checkpoint that leaves out a source's offsets", async () => {
  const { writeRecords } = tables;
  const withoutOffsets = (record) => (record?.positions ? { ...record, positions: {} } : record);
  vi.spyOn(tables, 'writeRecords').mockImplementation((lsm, table, records) =>
    writeRecords(
      lsm,
      table,
      Array.from(records, ([id, record]) => [id, withoutOffsets(record)]),
    ),
  );
  await expectCaught(/do not count once/);
});
