/** Writes into a file that exists. Only the sync goes to the thread pool: the rest touches no more than the page cache. */

import { fdatasync, readSync, writeSync } from 'node:fs';
import { open, statfs } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { OpenObject } from '../store.ts';

/** As Linux numbers them: ext4, XFS, Btrfs, ZFS, F2FS, overlayfs and tmpfs. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x794c7630, 0x01021994];

const sync = promisify(fdatasync);

/** Over a network, one machine may go on reading its own copy of a page after another has written to it. */
export async function isOnLocalDisk(path: string): Promise<boolean> {
  return process.platform === 'linux' && LOCAL_FILE_SYSTEMS.includes((await statfs(path)).type);
}

export async function openInPlace(path: string): Promise<OpenObject> {
  const file = await open(path, 'r+');
  const byte = Buffer.alloc(1);
  return {
    async write(offset, bytes) {
      for (let done = 0; done < bytes.length; )
        done += writeSync(file.fd, bytes, done, bytes.length - done, offset + done);
      await sync(file.fd);
    },
    byteAt: (offset) => (readSync(file.fd, byte, 0, 1, offset) === 1 ? byte[0] : undefined),
    close: () => file.close(),
  };
}
