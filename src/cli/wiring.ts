import { heapGuard } from '../adapters/heap-guard';
import { KafkaCluster } from '../adapters/kafka/admin/cluster';
import { checkClientFeatures } from '../adapters/kafka/client-config';
import { openReader } from '../adapters/kafka/reader/open-reader';
import { Writers } from '../adapters/kafka/writer/open-writer';
import { RegistryClient } from '../adapters/registry/registry-client';
import { systemClock } from '../adapters/system-clock';
import type { Cluster } from '../ports/cluster';
import { NO_REGISTRY } from '../ports/no-registry';
import type { HeapGuard } from '../ports/heap-guard';
import type { Log } from '../ports/observer';
import type { Reader } from '../ports/reader';
import type { SchemaStore } from '../ports/registry';
import type { OpenWriter } from '../ports/writer';
import type { KafkaAccess } from '../services/kafka-access';
import { redact } from '../settings/redact';
import { checkOutputRegistry } from '../settings/registry';
import type { Settings } from '../settings/settings';
import { NO_REGISTRY_URL } from '../settings/value-formats/addresses';
import type { Invocation } from './command';

type OnRegistryRequest = (registry: 'source' | 'internal', outcome: 'ok' | 'error', durationMs: number) => void;

/** Writes warnings to standard error as plain lines, for commands whose standard output is their result. */
export function warningLog({ logLevel, secrets }: Settings): Log {
  return ({ level, topic, message }) => {
    if (logLevel !== 'debug' && logLevel !== 'trace' && (level === 'debug' || level === 'info')) return;
    process.stderr.write(`${redact(`${level}: ${topic ? `${topic}: ` : ''}${message}`, secrets)}\n`);
  };
}

/** Builds the adapters behind the ports. The invocation closes those that it owns when the command ends. */
export class Wiring {
  readonly clock = systemClock;
  private readonly settings: Settings;
  private readonly own: Invocation['own'];

  constructor(
    { settings, own }: Pick<Invocation, 'settings' | 'own'>,
    readonly log = warningLog(settings),
  ) {
    this.settings = settings;
    this.own = own;
  }

  /** Throws if this build of librdkafka lacks a feature that the settings need, and warns of others that it lacks. */
  checkClient(): void {
    for (const message of checkClientFeatures(this.settings.kafka))
      this.log({ level: 'warn', source: 'kafka', message });
  }

  /** Connects for a short command, which fails rather than waits if the broker doesn't answer. */
  async connect(): Promise<KafkaAccess> {
    this.checkClient();
    const cluster = this.cluster();
    await cluster.listTopics();
    return { clock: this.clock, cluster, reader: this.own(await this.openReader()), log: this.log };
  }

  heapGuard(): HeapGuard {
    return heapGuard(this.settings.maxBufferBytes);
  }

  cluster(): Cluster {
    return this.own(new KafkaCluster(this.settings.kafka, this.log));
  }

  /** For commands that write rows or plan them. Throws a `SettingsError` if an output lacks the registry that it needs. */
  registries(onRequest?: OnRegistryRequest): Record<'sourceRegistry' | 'internalRegistry', SchemaStore> {
    checkOutputRegistry(this.settings);
    return {
      sourceRegistry: this.registry('source', onRequest),
      internalRegistry: this.registry('internal', onRequest),
    };
  }

  registry(name: 'source' | 'internal', onRequest?: OnRegistryRequest): SchemaStore {
    const settings = this.settings[`${name}Registry`];
    if (settings.url === NO_REGISTRY_URL) return NO_REGISTRY;
    return this.own(new RegistryClient(settings, (...request) => onRequest?.(name, ...request)));
  }

  /** The caller closes the reader. */
  readonly openReader = (): Promise<Reader> =>
    openReader(this.settings.reader, this.settings.kafka, this.settings.groupId, this.log);

  /** A shard's transactional id is `<idPrefix>-<shard>`. The caller closes the writers. */
  writers(idPrefix: string, clientId: string): OpenWriter {
    const { kafka, processingGuarantee, writer } = this.settings;
    const writers = new Writers(writer, { kafka, clientId, log: this.log });
    return (shard) => writers.open(processingGuarantee === 'exactly_once' ? `${idPrefix}-${shard}` : undefined);
  }
}
