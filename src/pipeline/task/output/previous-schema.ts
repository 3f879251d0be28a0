import { asFault } from '../../../core/fault';
import type { OutputSpec } from '../../../core/output-spec';
import { schemaIdOf } from '../../../formats/input/framing';
import { jsonRowOf, schemaOfRows } from '../../../formats/output/json/json-rows';
import { formatRefusal } from '../../../formats/output/output-changes';
import { outputFormatOf } from '../../../formats/output/output-formats';
import type { SchemaSource } from '../../../ports/registry';
import { type LastRowPorts, lastRowsOf } from './last-rows';

export interface PreviousSchemaPorts extends LastRowPorts {
  readonly internalRegistry: SchemaSource;
  /** A worker's, which saves asking about outputs that don't exist yet. */
  readonly catalog?: { partitionCountOf(topic: string): number | undefined };
}

export interface PreviousSchema {
  readonly text: string;
  /** Absent where it isn't registered. */
  readonly id?: number;
}

/** What earlier runs have written: the subject's latest version, or for JSON what the topic's last rows show. */
export async function recallSchema(spec: OutputSpec, ports: PreviousSchemaPorts): Promise<PreviousSchema | undefined> {
  const format = outputFormatOf(spec);
  if (format.isSchemaless) return schemaOfValues(spec, await lastRowsOf(spec.outputTopic, ports));
  const latest = await ports.internalRegistry.latest(`${spec.outputTopic}-value`);
  return latest?.format === format.schemaType ? latest : undefined;
}

/**
 * The same for an output that is about to be written. Rejects with a `Fault` if it has had the other format. `hadNone`
 * says that this run has found no schema for it.
 */
export async function schemaToFollow(
  spec: OutputSpec,
  ports: PreviousSchemaPorts,
  hadNone = false,
): Promise<PreviousSchema | undefined> {
  const topic = spec.outputTopic;
  if (outputFormatOf(spec).isSchemaless) {
    const values = await lastRowsOf(topic, ports);
    if (values.some((value) => schemaIdOf(value) !== undefined)) throw formatRefusal(spec, `${topic} holds Avro rows`);
    const previous = schemaOfValues(spec, values);
    if (!previous) await checkNoSubject(spec, ports.internalRegistry);
    return previous;
  }
  const isMissing = ports.catalog !== undefined && ports.catalog.partitionCountOf(topic) === undefined;
  const previous = hadNone && isMissing ? undefined : await recallSchema(spec, ports);
  if (previous || isMissing) return previous;
  // An Avro output needs no right to read its topic.
  const values = await lastRowsOf(topic, ports).catch((error: unknown) =>
    asFault(error).code === 'not_authorized' ? [] : Promise.reject(error),
  );
  if (values.some(jsonRowOf)) throw formatRefusal(spec, `${topic} holds JSON rows`);
  return undefined;
}

function schemaOfValues(spec: OutputSpec, values: readonly Buffer[]): PreviousSchema | undefined {
  const rows = values.map(jsonRowOf).filter((row) => row !== undefined);
  return rows.length > 0 ? { text: schemaOfRows(spec, rows) } : undefined;
}

/** Readers go by the subject even when the rows have expired. JSON needs no registry, so none is waited for. */
async function checkNoSubject(spec: OutputSpec, registry: SchemaSource): Promise<void> {
  const subject = `${spec.outputTopic}-value`;
  const latest = await registry.latest(subject).catch(() => undefined);
  if (latest?.format === 'AVRO') throw formatRefusal(spec, `the subject ${subject} has an Avro schema`);
}
