import { Fault, type FaultCode } from '../../core/fault';

const OUTAGES: readonly FaultCode[] = ['broker_unreachable', 'registry_unreachable', 'waiting', 'fenced'];
const OUTAGE_LIMIT_MS = 600_000;
/** After `schema_wait`, stray records take one more look-up to be dropped. A topic that still waits then is held. */
const LAST_LOOKUP_MS = 10_000;

interface Wait {
  readonly code: FaultCode;
  readonly offsetsRead: number;
  readonly sinceMs: number;
}

/** A worker waits for ever for what may pass. A backfill has to end, so this decides when a topic is given up. */
export class BackfillWaits {
  private readonly waits = new Map<string, Wait>();

  /** Gives the fault to end with, or nothing while it may still pass. Progress begins the wait anew. */
  finalFault(topic: string, fault: Fault, offsetsRead: number, schemaWaitMs: number, nowMs: number): Fault | undefined {
    const { code } = fault;
    if (code !== 'schema_unknown' && !OUTAGES.includes(code)) return fault;
    let wait = this.waits.get(topic);
    if (wait?.offsetsRead !== offsetsRead || (wait.code === 'schema_unknown') !== (code === 'schema_unknown')) {
      this.waits.set(topic, (wait = { code, offsetsRead, sinceMs: nowMs }));
    }
    const waitedMs = nowMs - wait.sinceMs;
    if (code === 'schema_unknown') return waitedMs < schemaWaitMs + LAST_LOOKUP_MS ? undefined : fault;
    if (waitedMs < Math.max(OUTAGE_LIMIT_MS, schemaWaitMs + LAST_LOOKUP_MS)) return undefined;
    return new Fault(code, `No progress for ${Math.floor(waitedMs / 60_000)} minutes. ${fault.message}`, fault);
  }
}
