/**
 * A standby flushes like any node, but may store nothing. Its files wait on the local disk under the names that they
 * would have had, so a promotion only has to upload them.
 */

import type { Store } from './store.ts';

export class Withheld {
  /** The store, for all who deal in files. */
  readonly store: Store;
  readonly #remote: Store;
  readonly #local: Store;
  readonly #names = new Set<string>();
  #isHolding = true;

  constructor(remote: Store, local: Store) {
    const holder = (name: string): Store => (this.#names.has(name) ? local : remote);
    this.#remote = remote;
    this.#local = local;
    this.store = {
      ...remote,
      read: (name, offset, length) => holder(name).read(name, offset, length),
      lend: (name, offset, length, use) => holder(name).lend?.(name, offset, length, use),
      create: async (name, bytes) => {
        if (this.#isHolding && (await local.create(name, bytes))) this.#names.add(name);
        return this.#isHolding || remote.create(name, bytes);
      },
      delete: async (names) => {
        await Promise.all([this.discard(names), remote.delete(names)]);
      },
    };
  }

  /** Whether rewriting the file would be this node's own business. */
  isOurs(name: string): boolean {
    return !this.#isHolding || this.#names.has(name);
  }

  /** Deletes those of them that are here. */
  async discard(names: readonly string[]): Promise<void> {
    const own = names.filter((name) => this.#names.delete(name));
    if (own.length > 0) await this.#local.delete(own);
  }

  /** New files go to the store from now on. Resolves when it has the old ones too. */
  async release(): Promise<void> {
    this.#isHolding = false;
    for (const name of [...this.#names]) {
      const bytes = await this.#local.get(name);
      if (bytes) await this.#remote.create(name, bytes);
    }
  }
}
