/** Hands out the ids of new objects and rows. */

import { ID_STRIDE } from './steps/roster.ts';
import { EPOCH_SPAN } from './steps/stepper.ts';

export class Ids {
  #nextObject = 0;
  #nextRow = 0;

  /** Call it on becoming the writer. */
  resume(nextObject: number, epoch: number): void {
    this.#nextObject = nextObject;
    this.#nextRow = epoch * EPOCH_SPAN;
  }

  readonly newObjectId = (): number => {
    this.#nextObject += ID_STRIDE;
    return this.#nextObject - ID_STRIDE;
  };

  readonly newRowIds = (count: number): number => {
    this.#nextRow += count;
    return this.#nextRow - count;
  };
}
