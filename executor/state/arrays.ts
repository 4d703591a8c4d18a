/** Typed arrays that grow. */

type Numbers = Uint8Array | Int32Array | Float64Array;

/** `array` if it holds `length` numbers, and otherwise a longer copy. */
export function withRoom<T extends Numbers>(array: T, length: number): T {
  if (length <= array.length) return array;
  const longer = new (array.constructor as new (length: number) => T)(Math.max(length, array.length * 2));
  longer.set(array);
  return longer;
}

/** The numbers at the first `count` of `indexes`. */
export function gatherIntegers(numbers: Int32Array, indexes: Int32Array, count: number): Int32Array {
  const gathered = new Int32Array(count);
  for (let i = 0; i < count; i++) gathered[i] = numbers[indexes[i]];
  return gathered;
}

/** Slots or nodes, each at most once, in the order in which they were added. */
export class NumberSet {
  size = 0;
  #items = new Int32Array(0);
  #present = new Uint8Array(0);

  /** Returns whether it is new. */
  add(item: number): boolean {
    if (item >= this.#present.length) this.#present = withRoom(this.#present, item + 1);
    if (this.#present[item] === 1) return false;
    this.#present[item] = 1;
    if (this.size === this.#items.length) this.#items = withRoom(this.#items, this.size + 1);
    this.#items[this.size++] = item;
    return true;
  }

  has(item: number): boolean {
    return item < this.#present.length && this.#present[item] === 1;
  }

  /** Empties the set, and returns what it held. */
  drain(): Int32Array {
    const items = this.#items.slice(0, this.size);
    for (let i = 0; i < items.length; i++) this.#present[items[i]] = 0;
    this.size = 0;
    return items;
  }
}
