/** `freshet serve`. How to connect goes to standard output, and the log, as lines of JSON, to standard error. */

import { isIPv6 } from 'node:net';
import { Command, Option } from 'commander';
import pino from 'pino';
import { DEFAULTS, type Logger } from '../server/options.ts';
import type { RunningServer } from '../server/server.ts';
import { passwordFrom } from './password.ts';
import {
  parseBytes,
  parseMilliseconds,
  parsePort,
  parseSwitch,
  parseText,
  parseWorkers,
  SIZE_UNITS,
  TIME_UNITS,
} from './values.ts';

interface Flags {
  readonly dataDir?: string;
  readonly store?: string;
  readonly host?: string;
  readonly port?: number;
  readonly httpPort?: number;
  readonly memory?: number;
  readonly diskCache?: number;
  readonly checkpointInterval?: number;
  readonly workers?: number;
  readonly standby?: boolean;
  readonly nodeName?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

const ENVIRONMENT_HELP = `
FRESHET_PASSWORD, or the file that FRESHET_PASSWORD_FILE names, sets the password.
FRESHET_SECRET_KEY is what stored credentials are encrypted under.
Without one, the server listens on loopback only.`;

export function serveCommand(): Command {
  const diskCache = `${DEFAULTS.diskCacheBytes / SIZE_UNITS.GB}GB`;
  const interval = `${DEFAULTS.checkpointIntervalMs / TIME_UNITS.s}s`;
  return new Command('serve')
    .description('run the database')
    .addOption(flag('--data-dir <dir>', "folder for the cache and the log's tail", DEFAULTS.dataDir, parseText))
    .addOption(flag('--store <url>', 'a folder, or s3://bucket/prefix', 'inside the data folder', parseText))
    .addOption(flag('--host <host>', 'address to listen on', DEFAULTS.host, parseText))
    .addOption(flag('--port <port>', 'port for SQL; 0 picks a free one', DEFAULTS.port, parsePort))
    .addOption(flag('--http-port <port>', 'port for HTTP; 0 picks a free one', DEFAULTS.httpPort, parsePort))
    .addOption(flag('--memory <size>', 'budget for the process', 'half of what there is', parseBytes))
    .addOption(flag('--disk-cache <size>', 'local copies of objects on S3', diskCache, parseBytes))
    .addOption(flag('--checkpoint-interval <time>', 'time between checkpoints', interval, parseMilliseconds))
    .addOption(flag('--workers <count>', 'threads that work on views', 'one for each core, up to 4', parseWorkers))
    .addOption(
      flag('--standby [on]', 'follow the store, read-only, until pg_promote()', 'off', parseSwitch).preset('on'),
    )
    .addOption(flag('--node-name <name>', 'what the store knows this node by', 'host name and port', parseText))
    .addOption(flag('--tls-cert <file>', 'PEM certificate, for SQL over TLS', 'none', parseText))
    .addOption(flag('--tls-key <file>', 'its private key', 'none', parseText))
    .addHelpText('after', ENVIRONMENT_HELP)
    .action(serve);
}

/** The server applies the defaults. Here they are only described. */
export function flag(
  syntax: string,
  purpose: string,
  usual: string | number,
  parse: (text: string) => unknown,
): Option {
  const option = new Option(syntax, `${purpose} (default: ${usual})`).argParser(parse);
  return option.env(`FRESHET_${option.name().replaceAll('-', '_').toUpperCase()}`);
}

async function serve({ memory, diskCache, checkpointInterval, ...flags }: Flags): Promise<void> {
  const password = passwordFrom(process.env);
  // The handlers stay, since under npm one Ctrl-C arrives twice, and the second must not cut the checkpoint short.
  const signal = new Promise<string>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const logger = createLogger();
  const { startServer } = await import('../server/server.ts');
  const sizes = { memoryBytes: memory, diskCacheBytes: diskCache, checkpointIntervalMs: checkpointInterval };

  const server = await Promise.race([
    startServer({ ...flags, ...sizes, password, secretKey: process.env.FRESHET_SECRET_KEY || undefined, logger }),
    signal,
  ]);
  // Stopped while starting: nothing has been acknowledged yet, so there is nothing to save.
  if (typeof server === 'string') return;
  process.stdout.write(welcome(server));

  const cause = await Promise.race([server.failure, signal]);
  if (cause instanceof Error) {
    logger.error(`the database has stopped: ${cause.message}`);
    process.exitCode = 1;
    return;
  }
  logger.info(`${cause}: taking a checkpoint and stopping`);
  await server.close();
}

function createLogger(): Logger {
  const formatters = { level: (level: string) => ({ level }) };
  const destination = pino.destination({ dest: process.stderr.fd, sync: true });
  return pino({ base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, destination);
}

function welcome({ address, port, httpPort }: RunningServer): string {
  const reachable = address === '0.0.0.0' || address === '::' ? DEFAULTS.host : address;
  const host = isIPv6(reachable) ? `[${reachable}]` : reachable;
  return `Freshet is ready.
  Connect: psql postgresql://freshet@${host}:${port}/freshet
  Health:  http://${host}:${httpPort}/readyz
`;
}
