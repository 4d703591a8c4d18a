/** Starts a module as a thread, whether this runs from the TypeScript source or from the build, and carries errors back. */

import { Worker, type WorkerOptions } from 'node:worker_threads';
import { messageOf, SqlError, SqlState } from './errors.ts';

/** Our threads make few objects. V8 would give each 48 MB for new ones. */
const resourceLimits = { maxYoungGenerationSizeMb: 12 };

/** `module` has no extension, and lies beside the module whose URL is `base`. */
export function startWorker(module: string, base: string, options: WorkerOptions = {}): Worker {
  if (!base.endsWith('.ts'))
    return new Worker(new URL(`./${module}.js`, base), { resourceLimits, ...options, execArgv: [] });
  const typescript = new URL('../scripts/register-typescript.js', import.meta.url);
  return new Worker(new URL(`./${module}.ts`, base), {
    resourceLimits,
    ...options,
    execArgv: ['--import', typescript.href],
  });
}

/** An error as it passes between threads. */
export interface Fault {
  readonly code: string;
  readonly message: string;
}

/** `otherwise` is the code for an error that has none. */
export function faultOf(error: unknown, otherwise: string = SqlState.internalError): Fault {
  return { code: error instanceof SqlError ? error.code : otherwise, message: messageOf(error) };
}

export function errorOf({ code, message }: Fault): SqlError {
  return new SqlError(code, message);
}
