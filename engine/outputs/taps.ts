/** Hands subscribers each step's changes to a stored relation: the very runs that were written to it, so nothing is copied. */

import type { StoredRelation } from '../../catalog/definition.ts';
import type { Run } from '../../storage/lsm/run.ts';
import { runBytes } from '../../storage/lsm/tree.ts';

/** What a small run costs besides its entries. */
const RUN_OVERHEAD_BYTES = 512;

export interface Tapped {
  readonly run: Run;
  /** The definition by which it was written. */
  readonly layout: StoredRelation;
}

export interface TappedStep {
  readonly step: number;
  readonly runs: readonly Tapped[];
}

/** What one subscriber has still to read. */
export class Tap {
  /** It fell too far behind, and holds nothing any more. */
  hasOverflowed = false;
  readonly wake: () => void;
  readonly #maxBytes: number;
  #steps: TappedStep[] = [];
  #open: Tapped[] = [];
  #bytes = 0;

  constructor(maxBytes: number, wake: () => void) {
    this.#maxBytes = maxBytes;
    this.wake = wake;
  }

  /** All that have been published. */
  take(): TappedStep[] {
    const steps = this.#steps;
    this.#steps = [];
    this.#bytes = runBytes(this.#open.map(({ run }) => run));
    return steps;
  }

  add(tapped: Tapped): void {
    if (this.hasOverflowed) return;
    this.#bytes += tapped.run.bytes.length + RUN_OVERHEAD_BYTES;
    this.#open.push(tapped);
    if (this.#bytes <= this.#maxBytes) return;
    [this.hasOverflowed, this.#steps, this.#open] = [true, [], []];
  }

  publish(step: number): void {
    if (this.#open.length > 0) this.#steps.push({ step, runs: this.#open.splice(0) });
    this.wake();
  }
}

export class Taps {
  readonly #byRelation = new Map<number, Set<Tap>>();
  /** The relations that have been written to in this step. */
  readonly #written = new Set<number>();

  /** Call it between steps. Returns the function that removes the tap. */
  add(relation: number, tap: Tap): () => void {
    const taps = this.#byRelation.get(relation) ?? new Set();
    this.#byRelation.set(relation, taps.add(tap));
    return () => void (taps.delete(tap) && taps.size === 0 && this.#byRelation.delete(relation));
  }

  /** Whether anyone would keep what is written. */
  isTapped(relation: number): boolean {
    return [...(this.#byRelation.get(relation) ?? [])].some((tap) => !tap.hasOverflowed);
  }

  write(relation: number, tapped: Tapped): void {
    for (const tap of this.#byRelation.get(relation) ?? []) {
      tap.add(tapped);
      this.#written.add(relation);
    }
  }

  /** If the catalog has changed, every subscriber must look whether its relation has. */
  publish(step: number, hasEdits: boolean): void {
    for (const relation of hasEdits ? this.#byRelation.keys() : this.#written)
      for (const tap of this.#byRelation.get(relation) ?? []) tap.publish(step);
    this.#written.clear();
  }
}
