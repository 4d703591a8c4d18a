/** Walks the members of one key of a multiset: those in memory, merged with those in the LSM if the key is paged. */

import type { Cursor } from '../../storage/lsm/cursor.ts';
import { compareBytes, NO_BYTES } from '../../types/bytes.ts';
import { forEach, type Soon } from '../../types/deferred.ts';
import { AFTER, type Forest, NONE, type Side } from './forest.ts';
import { compareRows } from './sorted-row.ts';

export interface Member {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly weight: number;
}

export interface StoredMembers {
  readonly cursor: Cursor;
  /** What comes before the member in each key. */
  readonly prefixLength: number;
}

/** The multiset must not change while it is walked. */
export class Members implements Member {
  bytes: Buffer = NO_BYTES;
  start = 0;
  end = 0;
  weight = 0;
  /** Tells members in memory apart, and is `NONE` for the others. */
  node = NONE;
  readonly #forest: Forest;
  readonly #weights: Float64Array;
  readonly #direction: Side;
  #stored: StoredMembers | undefined;
  #isStoredSpent = true;
  #nextNode: number;

  constructor(forest: Forest, weights: Float64Array, first: number, direction: Side, stored?: StoredMembers) {
    this.#forest = forest;
    this.#weights = weights;
    this.#nextNode = first;
    this.#direction = direction;
    this.#stored = stored;
  }

  /** Moves to the next member, or at first to the first. Returns whether there is one. */
  next(): Soon<boolean> {
    return this.#stored ? this.#merge(this.#stored) : this.#takeNode();
  }

  /** The current member, to keep after moving on. Its bytes last until the multiset next gains a member. */
  current(): Member {
    return { bytes: this.bytes, start: this.start, end: this.end, weight: this.weight };
  }

  #takeNode(): boolean {
    const node = this.#nextNode;
    if (node === NONE) return false;
    const forest = this.#forest;
    this.node = node;
    this.bytes = forest.chunk(node);
    this.start = forest.start(node);
    this.end = forest.end(node);
    this.weight = this.#weights[node];
    this.#nextNode = forest.next(node, this.#direction);
    return true;
  }

  #merge({ cursor, prefixLength }: StoredMembers): Soon<boolean> {
    const forest = this.#forest;
    do {
      if (this.#isStoredSpent) {
        const moved = cursor.next();
        if (moved !== true) return moved === false ? this.#resume(false) : moved.then((found) => this.#resume(found));
        this.#isStoredSpent = false;
      }
      const node = this.#nextNode;
      const start = cursor.keyStart + prefixLength;
      const order =
        node === NONE
          ? 1
          : compareBytes(forest.chunk(node), forest.start(node), forest.end(node), cursor.bytes, start, cursor.keyEnd) *
            (this.#direction === AFTER ? 1 : -1);
      if (order <= 0) this.#takeNode();
      if (order < 0) return true;
      this.#isStoredSpent = true;
      this.node = NONE;
      this.bytes = cursor.bytes;
      this.start = start;
      this.end = cursor.keyEnd;
      this.weight = cursor.weight + (order === 0 ? this.weight : 0);
    } while (this.weight === 0);
    return true;
  }

  #resume(found: boolean): Soon<boolean> {
    this.#isStoredSpent = false;
    if (!found) this.#stored = undefined;
    return this.next();
  }
}

/** An ascending walk, as it would be after some changes, which are in order too. */
export class Merged {
  current: Member = { bytes: NO_BYTES, start: 0, end: 0, weight: 0 };
  readonly #changes: readonly Member[];
  #nextChange = 0;
  #members: Members | undefined;
  #isMemberSpent = true;

  constructor(members: Members, changes: readonly Member[]) {
    this.#members = members;
    this.#changes = changes;
  }

  next(): Soon<boolean> {
    do {
      const moved = this.#isMemberSpent ? this.#members?.next() : true;
      if (moved instanceof Promise) return moved.then((found) => this.#resume(found));
      if (!moved) this.#members = undefined;
      const [member, change] = [this.#members, this.#changes.at(this.#nextChange)];
      const order = member && change ? compareRows(member, change) : member ? -1 : 1;
      this.#isMemberSpent = order <= 0;
      if (order >= 0) this.#nextChange++;
      const taken = order < 0 ? member?.current() : change;
      if (!taken) return false;
      this.current = member && order === 0 ? { ...taken, weight: taken.weight + member.weight } : taken;
    } while (this.current.weight === 0);
    return true;
  }

  #resume(found: boolean): Soon<boolean> {
    this.#isMemberSpent = false;
    if (!found) this.#members = undefined;
    return this.next();
  }
}

/** The next members, up to the first that fails `test`. */
export async function takeWhile(members: Members, test: (member: Member, taken: number) => boolean): Promise<Member[]> {
  const taken: Member[] = [];
  await forEach(members, () => test(members, taken.length) && taken.push(members.current()) > 0);
  return taken;
}

export function isBelow({ bytes, start, end }: Member, bound: Buffer): boolean {
  return compareBytes(bytes, start, end, bound, 0, bound.length) < 0;
}
