/** Nodes that share a bucket, each restarted with the flags that it first had. */

import { join } from 'node:path';
import { type Environment, type ServerProcess, startProcess } from '../../test/support/process.ts';

export class Cluster {
  readonly #folder: string;
  readonly #common: readonly string[];
  readonly #environment: Environment;
  readonly #flags = new Map<string, readonly string[]>();
  readonly #running = new Map<string, ServerProcess>();

  constructor(folder: string, common: readonly string[], environment: Environment) {
    this.#folder = folder;
    this.#common = common;
    this.#environment = environment;
  }

  /** Any process of that name is killed first. */
  async start(name: string, flags = this.#flags.get(name) ?? []): Promise<ServerProcess> {
    await this.#running.get(name)?.kill();
    const own = [`--node-name=${name}`, `--data-dir=${join(this.#folder, name)}`, ...flags];
    const server = await startProcess([...this.#common, ...own], this.#environment);
    this.#flags.set(name, flags);
    this.#running.set(name, server);
    return server;
  }

  /** Shows what they have logged as errors, other than being deposed. */
  async stop(): Promise<void> {
    for (const { stderr } of await Promise.all([...this.#running.values()].map((server) => server.kill())))
      for (const line of stderr.split('\n'))
        if (/"error"/.test(line) && !/has taken over/.test(line)) console.error(line);
  }
}

export async function askFor({ client }: Pick<ServerProcess, 'client'>, sql: string): Promise<unknown> {
  return (await client.query({ text: sql, rowMode: 'array' })).rows[0]?.[0];
}
