import { FRAME_BYTES } from '../formats/input/framing';

export const EXAMPLE_FORMAT_NAMES = ['avro', 'json', 'protobuf', 'json-schema'] as const;
export type ExampleFormatName = (typeof EXAMPLE_FORMAT_NAMES)[number];

/** How the example's doubles are written. */
interface ExampleFormat {
  /** Absent for plain JSON, which has no framing either. */
  readonly schema?: { readonly type: string; textOf(recordName: string, names: readonly string[]): string };
  bodyOf(names: readonly string[], values: readonly number[]): Buffer;
}

const DOC = 'Source topic with raw values.';
/** Protobuf keeps the field numbers from 19,000 to 19,999 for itself. */
const fieldNumberOf = (index: number): number => (index < 18_999 ? index + 1 : index + 1001);
const FIXED_64 = 1;

function jsonBody(names: readonly string[], values: readonly number[]): Buffer {
  return Buffer.from(JSON.stringify(Object.fromEntries(names.map((name, index) => [name, values[index]]))));
}

/** A record of doubles is those doubles, one after the other. */
function avroBody(_: readonly string[], values: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(8 * values.length);
  values.forEach((value, index) => bytes.writeDoubleLE(value, 8 * index));
  return bytes;
}

/** It begins with the message indexes, where a single 0 means the schema's first message. */
function protobufBody(_: readonly string[], values: readonly number[]): Buffer {
  const bytes = Buffer.alloc(1 + 11 * values.length);
  let at = 1;
  values.forEach((value, index) => {
    let tag = (fieldNumberOf(index) << 3) | FIXED_64;
    for (; tag > 0x7f; tag >>>= 7) bytes[at++] = (tag & 0x7f) | 0x80;
    bytes[at++] = tag;
    at = bytes.writeDoubleLE(value, at);
  });
  return bytes.subarray(0, at);
}

export const EXAMPLE_FORMATS: Readonly<Record<ExampleFormatName, ExampleFormat>> = {
  avro: {
    schema: {
      type: 'AVRO',
      // Equal to kafka-aggregator's, so that a registry which has that one gains no version.
      textOf: (name, names) =>
        JSON.stringify({ type: 'record', name, doc: DOC, fields: names.map((one) => ({ name: one, type: 'double' })) }),
    },
    bodyOf: avroBody,
  },
  json: { bodyOf: jsonBody },
  protobuf: {
    schema: {
      type: 'PROTOBUF',
      textOf: (name, names): string => {
        const fields = names.map((one, index) => `  double ${one} = ${fieldNumberOf(index)};\n`);
        return `syntax = "proto3";\n\n// ${DOC}\nmessage ${name} {\n${fields.join('')}}\n`;
      },
    },
    bodyOf: protobufBody,
  },
  'json-schema': {
    schema: {
      type: 'JSON',
      textOf: (title, names) =>
        JSON.stringify({
          $schema: 'http://json-schema.org/draft-07/schema#',
          title,
          description: DOC,
          type: 'object',
          properties: Object.fromEntries(names.map((name) => [name, { type: 'number' }])),
          additionalProperties: false,
        }),
    },
    bodyOf: jsonBody,
  },
};

export function framed(schemaId: number, body: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(FRAME_BYTES + body.length);
  bytes[0] = 0;
  bytes.writeInt32BE(schemaId, 1);
  body.copy(bytes, FRAME_BYTES);
  return bytes;
}
