import type { Allowances } from '../measure/reference';
import type { Source } from '../traffic/source';
import type { Workload } from '../workloads';

export interface Tuning {
  readonly commitIntervalMs: number;
  /** The version of the JDK that runs a JVM peer. */
  readonly java?: string;
}

/** One run of one engine. */
export interface Job extends Tuning {
  /** Part of the name of every topic, group and transactional id that the run makes. */
  readonly id: string;
  readonly broker: string;
  readonly sourceRegistryUrl: string;
  readonly internalRegistryUrl: string;
  readonly workload: Workload;
  readonly source: Source;
  /** Output topics are named `<source topic>-<id>`. */
  readonly outputs: readonly string[];
  readonly outputPartitions: number;
  /** For the peers. The worker registers its own. */
  readonly outputSchemaId: number;
  readonly httpPort: number;
  /** For the log, profiles and state. */
  readonly folder: string;
  readonly nodeFlags: readonly string[];
  /** Further settings of the worker. */
  readonly workerEnv: Readonly<Record<string, string>>;
  readonly peerThreads: number;
}

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export interface Engine {
  readonly name: string;
  readonly label: string;
  /** A loop writes no rows. It prints how many messages it has read, and starts again at the backlog's end. */
  readonly kind: 'worker' | 'peer' | 'loop';
  readonly isJvm?: boolean;
  /** It writes its rows without transactions. */
  readonly isAtLeastOnce?: boolean;
  /** Its rows lag behind its reading by a varying time, so it is measured for this many times as long. */
  readonly intervalFactor?: number;
  readonly allowances?: Allowances;
  /** The reason, if it can't run the workload. */
  whyNot?(workload: Workload): string | undefined;
  /** Builds what is missing, and gives the versions in use. */
  prepare(): string;
  launch(job: Job): Launch;
}
