/** Builds and runs the Java program that drives a rival. The program tells its progress in lines of its output. */

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Usage, usageDuring } from './machine.ts';
import { CACHE_FOLDER, killAt } from './system.ts';
import { RunFailure } from './turns.ts';

/** A JVM that has run out of heap could otherwise stay, with some of its threads dead. */
const JVM_OPTIONS = ['-XX:+UseParallelGC', '-XX:+ExitOnOutOfMemoryError'];
const OUT_OF_MEMORY_STATUS = 3;

export interface Jvm {
  /** Waits for the program to print `marker`, and returns the lines before it. */
  readUntil(marker: string): Promise<string[]>;
  /** What it uses between printing `running` and printing `finished`. */
  time(): Promise<Usage>;
}

/** Builds `bench/<project>/pom.xml`, which must write to the cache under the same name. Returns the class path. */
export function buildWithMaven(project: string): string {
  const pom = fileURLToPath(new URL(`${project}/pom.xml`, import.meta.url));
  const goals = ['compile', 'dependency:build-classpath'];
  const maven = spawnSync('mvn', ['--batch-mode', '--quiet', '--file', pom, ...goals], { encoding: 'utf8' });
  if (maven.status !== 0) {
    const reason = maven.error?.message ?? maven.stdout + maven.stderr;
    throw new Error(`could not build ${pom}, which needs Maven and JDK 17 or later on the PATH: ${reason}`);
  }
  const folder = join(CACHE_FOLDER, project);
  return [join(folder, 'classes'), readFileSync(join(folder, 'classpath'), 'utf8')].join(delimiter);
}

export function versionOf(artifact: string, classPath: string): string {
  const version = new RegExp(`${artifact}-([\\d.]+)\\.jar`).exec(classPath)?.[1];
  if (version === undefined) throw new Error(`${artifact} is not on the class path`);
  return version;
}

export async function withJvm<T>(
  args: readonly string[],
  deadline: AbortSignal,
  use: (jvm: Jvm) => Promise<T>,
): Promise<T> {
  // Java reads its arguments, and writes its rows, in the encoding of its locale.
  const env = { ...process.env, LC_ALL: 'C.UTF-8' };
  const java = spawn('java', [...JVM_OPTIONS, ...args], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  await once(java, 'spawn');
  const exited = once(java, 'exit');
  killAt(deadline, java);
  const lines = createInterface(java.stdout)[Symbol.asyncIterator]();

  async function readUntil(marker: string): Promise<string[]> {
    const before: string[] = [];
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value === marker) return before;
      before.push(line.value);
    }
    const [status, signal] = await exited;
    if (status === OUT_OF_MEMORY_STATUS) throw new RunFailure('out of memory', 'the JVM ran out of memory');
    throw new Error(`the JVM ended with ${signal ?? `status ${status}`} before its job was ${marker}`);
  }

  async function time(): Promise<Usage> {
    await readUntil('running');
    return usageDuring(Number(java.pid), () => readUntil('finished'));
  }

  try {
    return await use({ readUntil, time });
  } finally {
    java.kill('SIGKILL');
    await exited;
  }
}
