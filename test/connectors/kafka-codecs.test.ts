import { describe, expect, test } from 'vitest';
import { compress, decompress, unzstd } from '../../connectors/kafka/codecs.ts';

const BLOCK_BYTES = 128 * 1024;
const PLAIN = Buffer.alloc(3 * BLOCK_BYTES, 'x');

/** A frame that does not give its size, of blocks that each repeat an x. Node 20 cannot write zstd. */
function zstdFrame(blocks, header = '0038', blockBytes = BLOCK_BYTES) {
  const block = (_, i) => {
    const bytes = Buffer.from('...x');
    bytes.writeUIntLE((blockBytes << 3) | 2 | Number(i === blocks - 1), 0, 3);
    return bytes;
  };
  return Buffer.concat([Buffer.from(`28b52ffd${header}`, 'hex'), ...Array.from({ length: blocks }, block)]);
}

describe.each(['gzip', 'snappy', 'lz4', 'zstd'])('%s', (codec) => {
  const packed = codec === 'zstd' ? zstdFrame(3) : compress(codec, PLAIN);

  test('inflates up to the bound', () => {
    expect(decompress(codec, packed, PLAIN.length).equals(PLAIN)).toBe(true);
  });

  test('refuses a byte more', () => {
    expect(() => decompress(codec, packed, PLAIN.length - 1)).toThrow(`larger than ${PLAIN.length - 1} bytes`);
  });
});

test('zstd stops at the bound, and not at the end of 13 GB', () => {
  expect(() => decompress('zstd', zstdFrame(100_000), PLAIN.length)).toThrow(`larger than ${PLAIN.length} bytes`);
});

describe('zstd on a Node that has none', () => {
  const checksummed = Buffer.concat([zstdFrame(2, '0438', 1), Buffer.alloc(4)]);
  const skippable = Buffer.from('5a2a4d1802000000ffff', 'hex');

  test('reads frames with each form of header, one after another', () => {
    const sized = [zstdFrame(1, '2001', 1), zstdFrame(1, '602c00', 300), zstdFrame(1, '803804000000', 4)];
    expect(`${unzstd(Buffer.concat([checksummed, skippable, ...sized, checksummed]), 1000)}`).toBe('x'.repeat(309));
  });

  test.each([
    ['a window of 1 GiB', zstdFrame(20, '00a0', 1), 'too much memory'],
    ['a single segment of 1 GiB', zstdFrame(20, 'a000000040', 1), 'too much memory'],
    ['such a frame after others', Buffer.concat([checksummed, skippable, zstdFrame(1, '00a0', 1)]), 'too much memory'],
    ['many blocks under a window of 128 MiB', zstdFrame(1000, '0088', 1), 'too many blocks'],
    ['a frame that is cut short', zstdFrame(2).subarray(0, -3), 'cut short'],
    ['other bytes', PLAIN, 'not in zstd'],
  ])('refuses %s', (_, frames, message) => {
    expect(() => unzstd(frames, PLAIN.length)).toThrow(message);
  });
});
