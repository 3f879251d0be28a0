import type { Clock } from '../ports/clock';
import type { Log } from '../ports/observer';
import type { SchemaStore } from '../ports/registry';
import { retry, retryWhile } from '../ports/retry';
import type { Settings } from '../settings/settings';
import { plannerFor } from './source-topics';
import { UsageError } from './usage-error';

/** The servers that the demo runs inside its own process. */
export interface EmbeddedServers extends Pick<Settings, 'kafka' | 'httpPort'> {
  readonly partitionCount: number;
  readonly sourceRegistryUrl: string;
  readonly internalRegistryUrl: string;
}

/** Keeps the user's rules, and replaces whatever concerns the user's own servers, credentials included. */
export function demoSettings(given: Settings, servers: EmbeddedServers): Settings {
  return {
    ...given,
    kafka: servers.kafka,
    sourceRegistry: { ...given.sourceRegistry, url: servers.sourceRegistryUrl, auth: undefined },
    internalRegistry: { ...given.internalRegistry, url: servers.internalRegistryUrl, auth: undefined },
    // The mock broker's transactions isolate nothing, and their markers fail the readers' CRC check.
    processingGuarantee: 'at_least_once',
    shards: servers.partitionCount,
    rules: given.rules.map((rule) => ({ ...rule, topicPartitions: servers.partitionCount })),
    httpPort: servers.httpPort,
    example: { ...given.example, maxMessages: 0 },
  };
}

/** Throws if the rules would give no row from the example's topics. */
export function demoOutputs(exampleTopics: readonly string[], settings: Settings): string[] {
  const plans = [...plannerFor(settings)(exampleTopics).values()];
  const fault = plans.find((plan) => plan.fault)?.fault;
  if (fault) throw new UsageError(fault.message);
  if (plans.length > 0) return plans.flatMap((plan) => plan.outputs.map((output) => output.outputTopic));
  throw new UsageError(
    `The settings select none of the demo's topics, such as ${exampleTopics[0]}. ` +
      `Add --topic-regex '^${settings.example.topicPrefix}-', or change excluded_topics or rules.`,
  );
}

type DemoRegistry = Pick<SchemaStore, 'schemaById' | 'latest' | 'register'>;

const REGISTRY_BACKOFF = { firstMs: 200, longestMs: 3000 };
const MOST_REGISTRY_FAILURES = 20;

/** The embedded registries share the process with the worker, so with many topics an answer can come too late. */
export function retrying(registry: DemoRegistry, clock: Clock, signal: AbortSignal, log: Log): DemoRegistry {
  const policy = retryWhile(REGISTRY_BACKOFF, ({ code, message }, failures) => {
    const goesOn = code === 'registry_unreachable' && failures < MOST_REGISTRY_FAILURES && !signal.aborted;
    if (goesOn) log({ level: 'debug', source: 'schema', message: `${message} Trying again.` });
    return goesOn;
  });
  return {
    schemaById: (...request) => retry(policy, clock, () => registry.schemaById(...request)),
    latest: (...request) => retry(policy, clock, () => registry.latest(...request)),
    register: (...request) => retry(policy, clock, () => registry.register(...request)),
  };
}

/** When one job ends, the others are stopped and waited for. The first failure is passed on. */
export async function runTogether(
  signal: AbortSignal,
  jobs: ((signal: AbortSignal) => Promise<unknown>)[],
): Promise<void> {
  const oneEnded = new AbortController();
  const shared = AbortSignal.any([signal, oneEnded.signal]);
  const running = jobs.map((job) => job(shared).finally(() => oneEnded.abort()));
  await Promise.all(running).finally(() => Promise.allSettled(running));
}
