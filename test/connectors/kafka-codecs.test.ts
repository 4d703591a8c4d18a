import { describe, expect, test } from 'vitest';
import { compress, decompress } from '../../connectors/kafka/codecs.ts';

const BLOCK_BYTES = 128 * 1024;
const PLAIN = Buffer.alloc(3 * BLOCK_BYTES, 'x');

/** A frame that does not give its size, of blocks that each repeat an x. Node 20 cannot write zstd. */
function zstdFrame(blocks) {
  const block = (_, i) => {
    const bytes = Buffer.from('...x');
    bytes.writeUIntLE((BLOCK_BYTES << 3) | 2 | Number(i === blocks - 1), 0, 3);
    return bytes;
  };
  return Buffer.concat([Buffer.from('28b52ffd0038', 'hex'), ...Array.from({ length: blocks }, block)]);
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

test('zstd stops at the bound, and not at the end of 25 GB', () => {
  expect(() => decompress('zstd', zstdFrame(200_000), PLAIN.length)).toThrow(`larger than ${PLAIN.length} bytes`);
});
