/* eslint-disable @typescript-eslint/no-require-imports -- Most commands load the Kafka addon, which --help must not need. */
import type { Command } from './command';

export interface CommandEntry {
  readonly name: string;
  /** For the list of commands, which is shown without loading any. */
  readonly headline: string;
  readonly aliases?: readonly string[];
  load(): Command;
}

export const COMMANDS: readonly CommandEntry[] = [
  {
    name: 'worker',
    headline: 'Run the service.',
    load: () => (require('./commands/worker') as typeof import('./commands/worker')).workerCommand,
  },
  {
    name: 'suggest',
    headline: 'Sample the topics, and print a config file for them.',
    load: () => (require('./commands/suggest') as typeof import('./commands/suggest')).suggestCommand,
  },
  {
    name: 'plan',
    headline: 'Show what a worker would do, and write nothing.',
    aliases: ['agents', 'generate-agents'],
    load: () => (require('./commands/plan') as typeof import('./commands/plan')).planCommand,
  },
  {
    name: 'status',
    headline: "Show the state of the group's subscriptions.",
    load: () => (require('./commands/status') as typeof import('./commands/status')).statusCommand,
  },
  {
    name: 'report',
    headline: 'Show what was read, checkpointed and written, per partition.',
    load: () => (require('./commands/report') as typeof import('./commands/report')).reportCommand,
  },
  {
    name: 'tail',
    headline: 'Print the rows of an output topic.',
    load: () => (require('./commands/tail') as typeof import('./commands/tail')).tailCommand,
  },
  {
    name: 'backfill',
    headline: 'Aggregate a past range of time, and exit.',
    load: () => (require('./commands/backfill') as typeof import('./commands/backfill')).backfillCommand,
  },
  {
    name: 'reset',
    headline: "Move a topic's checkpoint.",
    load: () => (require('./commands/reset') as typeof import('./commands/reset')).resetCommand,
  },
  {
    name: 'demo',
    headline: 'Run a broker, registries, the example and a worker in one process.',
    load: () => (require('./commands/demo') as typeof import('./commands/demo')).demoCommand,
  },
  {
    name: 'init-example',
    headline: 'Create the example topics and register their schema.',
    load: () => (require('./commands/init-example') as typeof import('./commands/init-example')).initExampleCommand,
  },
  {
    name: 'produce',
    headline: 'Feed the example topics.',
    load: () => (require('./commands/produce') as typeof import('./commands/produce')).produceCommand,
  },
];

export function commandNamed(name: string): CommandEntry | undefined {
  return COMMANDS.find((entry) => entry.name === name || entry.aliases?.includes(name));
}
