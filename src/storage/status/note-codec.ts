import type { Notice, NoticeCode } from '../../core/notices/notice';
import type { FaultCode } from '../../core/fault';
import type { Averages } from '../../core/traffic';
import type { NameFit } from '../../plan/notices/field-names';
import type { RowKeysNote, StatusNote } from './note';
import type { CheckpointRow, ConsumptionRow, ProductionRow, RunReport } from '../../core/run-report';
import { finite, listOf, mapped, object, objectOf, oneOf, optional, text, whole } from '../../core/shapes';

const NOTE_VERSION = 1;

const averages = objectOf<Averages>({
  coveredMs: finite,
  inputPerSecond: finite,
  processedPerSecond: finite,
  queueDepth: finite,
});

const runReport = objectOf<RunReport>({
  topic: text,
  group: whole,
  worker: text,
  startedAtMs: finite,
  consumption: listOf(
    objectOf<ConsumptionRow>({ partition: whole, start_offset: whole, end_offset: whole, messages_read: whole }),
  ),
  checkpoint: listOf(
    objectOf<CheckpointRow>({
      partition: whole,
      start_offset: whole,
      checkpoint_offset: whole,
      messages_checkpointed: whole,
      replay_offset: whole,
    }),
  ),
  production: listOf(objectOf<ProductionRow>({ output: text, partition: whole, messages_written: whole })),
});

const nameFit = objectOf<NameFit>({
  setting: text,
  name: text,
  fit: oneOf('exact', 'near', 'none'),
  meant: optional(text),
});

const rowKeys = objectOf<RowKeysNote>({
  generation: whole,
  partitions: listOf(whole),
  outputs: listOf(objectOf({ topic: text, keys: listOf(text) })),
});

const note = objectOf<StatusNote>({
  worker: text,
  writtenAtMs: finite,
  state: oneOf('ACTIVE', 'REFRESHING', 'STOPPING'),
  error: optional(objectOf({ code: mapped(text, (code) => code as FaultCode), message: text })),
  notice: optional(text),
  notices: mapped(
    optional(listOf(objectOf<Notice>({ code: mapped(text, (code) => code as NoticeCode), message: text }))),
    (list) => list ?? [],
  ),
  nameFits: optional(listOf(nameFit)),
  rowKeys: optional(rowKeys),
  missingState: optional(objectOf({ message: text, untilMs: finite })),
  rules: optional(objectOf({ fingerprint: text, replaced: listOf(text) })),
  lag: optional(finite),
  averages: objectOf({ '5m': averages, '1h': averages, '24h': averages }),
  previousRun: optional(runReport),
});

export function encodeNote(status: StatusNote): Buffer {
  return Buffer.from(JSON.stringify({ version: NOTE_VERSION, ...status }));
}

/** A note that can't be read counts as none: its owner writes another within a minute. */
export function decodeNote(value: Buffer): StatusNote | undefined {
  try {
    const fields = object(JSON.parse(value.toString()));
    return fields.version === NOTE_VERSION ? note(fields) : undefined;
  } catch {
    return undefined;
  }
}
