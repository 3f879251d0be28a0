import { Fault } from '../../../core/fault';
import { fitsGlob } from '../../../core/text/glob';
import { parseJson } from '../../avro/parse-schema';
import { type AvroType, primitive } from '../../avro/types';
import type { FieldCatalog } from '../../fields/field-catalog';
import type { WrittenField } from '../../fields/output-fields';
import { SchemaError } from '../../registered-schema';
import type { Frame } from '../frame';
import type { SourceSchema } from '../input-format';
import { Malformed } from '../limits';
import { connectTypeOf } from './connect-schema';
import { Envelope } from './envelope';
import { jsonSchemaOf } from './json-schema';
import { JsonSource } from './json-source';

const PAYLOAD = 'payload';
const MAX_SCHEMA_BYTES = 512 * 1024;
const MAX_TOPIC_SCHEMA_BYTES = 2 * 1024 * 1024;
const SCHEMA_TOO_LARGE = new Malformed('the schema in its envelope is over the limit of 512 KiB');

interface KnownSchema {
  readonly bytes: Buffer;
  /** Absent where it is no schema of Connect's, so that the message is plain JSON. */
  source: JsonSource | undefined;
  /** The names of its fields begin with `payload`. */
  readonly isWhole: boolean;
}

const envelope = new Envelope();

/** The schemas that one topic's messages carry in Kafka Connect's envelope. */
export class ConnectEnvelopes {
  private readonly known = new Map<string, KnownSchema>();
  private knownBytes = 0;
  private last: KnownSchema | undefined = undefined;

  constructor(
    private readonly topic: string,
    private readonly catalog: FieldCatalog,
    private readonly written: readonly WrittenField[],
  ) {}

  /** Absent unless the frame holds an envelope. It is then left with what the source reads. Throws `Malformed` or a `Fault`. */
  open(frame: Frame): JsonSource | undefined {
    if (!envelope.find(frame, this.last?.bytes)) return undefined;
    if (!this.last || !envelope.hasSchema(frame.bytes, this.last.bytes)) {
      if (envelope.schemaEnd - envelope.schemaStart > MAX_SCHEMA_BYTES) throw SCHEMA_TOO_LARGE;
      const bytes = frame.bytes.subarray(envelope.schemaStart, envelope.schemaEnd);
      this.last = this.known.get(bytes.toString()) ?? this.add(Buffer.copyBytesFrom(bytes));
    }
    const { source, isWhole } = this.last;
    if (source && !isWhole) {
      frame.start = envelope.payloadStart;
      frame.end = envelope.payloadEnd;
    }
    return source;
  }

  bindAgain(): void {
    for (const one of this.known.values()) one.source &&= new JsonSource(this.catalog, one.source.schema);
  }

  private add(bytes: Buffer): KnownSchema {
    let schema: SourceSchema;
    let isWhole: boolean;
    try {
      const type = connectTypeOf(parseJson(bytes.toString()));
      const bare = this.shaped(type);
      isWhole = this.isPayloadNamed(bare);
      schema = isWhole ? this.shaped(envelopeTypeOf(type)) : bare;
    } catch (error) {
      if (error instanceof SchemaError) return { bytes, source: undefined, isWhole: true };
      throw error;
    }
    this.knownBytes += bytes.length;
    if (this.knownBytes > MAX_TOPIC_SCHEMA_BYTES) {
      throw new Fault(
        'schema_unusable',
        `Topic ${this.topic}: its messages carry ${this.known.size} different schemas in their envelopes, which is over the ` +
          'limit of 2 MiB. Have the connector write plain JSON (schemas.enable=false), or add the topic to excluded_topics.',
      );
    }
    this.catalog.addSchema('of an envelope', schema);
    const added = { bytes, source: new JsonSource(this.catalog, schema), isWhole };
    this.known.set(bytes.toString(), added);
    return added;
  }

  private shaped(type: AvroType): SourceSchema {
    const schema = jsonSchemaOf(type);
    return schema.shapedFor?.(this.catalog.requests) ?? schema;
  }

  /** Settings and outputs that treat the envelope as plain JSON go on doing so. */
  private isPayloadNamed({ fields, exploded }: SourceSchema): boolean {
    const { selections, requests } = this.catalog;
    const names = [
      ...this.written.map(({ name }) => name),
      ...selections.flatMap((one) => one.allNames),
      requests.explode ?? '',
    ];
    const own = exploded ? [...fields, exploded] : fields;
    return names.some((name) => name.startsWith(`${PAYLOAD}_`) && !own.some((field) => fitsGlob(name, field.name)));
  }
}

function envelopeTypeOf(payload: AvroType): AvroType {
  const fields = Object.entries({ schema: primitive('bytes'), [PAYLOAD]: payload });
  return {
    kind: 'record',
    name: 'envelope',
    fields: fields.map(([name, type]) => ({ name, type, units: undefined, aliases: [] })),
  };
}
