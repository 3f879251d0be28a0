import type { FaultCode } from '../../core/fault';
import type { Notice } from '../../core/notices/notice';
import type { RunReport } from '../../core/run-report';
import type { Averages, Span } from '../../core/traffic';
import type { NameFit } from '../../plan/notices/field-names';

export type SubscriptionState = 'ACTIVE' | 'REFRESHING' | 'STOPPING';

export interface MissingStateNote {
  readonly message: string;
  readonly untilMs: number;
}

/** A few keys of the rows that one task of a split topic writes. No other task should have any of them. */
export interface RowKeysNote {
  readonly generation: number;
  readonly partitions: readonly number[];
  readonly outputs: readonly { readonly topic: string; readonly keys: readonly string[] }[];
}

/** A member's client id tells the rules that it started with. This tells of reloads since. */
export interface RulesNote {
  readonly fingerprint: string;
  /** Fingerprints that a reload has replaced, and that the client ids of members may still have. */
  readonly replaced: readonly string[];
}

/** What the owner of a task last said of it. It is for operators only: no row depends on it. */
export interface StatusNote {
  readonly worker: string;
  readonly writtenAtMs: number;
  readonly state: SubscriptionState;
  readonly error: { readonly code: FaultCode; readonly message: string } | undefined;
  /** Something worth knowing that is no error, such as that the topic has nothing numeric. */
  readonly notice: string | undefined;
  readonly notices: readonly Notice[];
  /** These three are what other workers, and the next owner, need for their notices. */
  readonly nameFits?: readonly NameFit[];
  readonly rowKeys?: RowKeysNote;
  readonly missingState?: MissingStateNote;
  /** Absent while its writer knows of no reload. */
  readonly rules?: RulesNote;
  /** Absent while the end offsets are unknown. */
  readonly lag: number | undefined;
  readonly averages: Readonly<Record<Span, Averages>>;
  /** The run before the checkpoint's. */
  readonly previousRun: RunReport | undefined;
}
