import type { WindowRow } from '../../../src/core/columns';
import { newTag } from '../../../src/formats/fields/marked-fields';
import type { InputFormat } from '../../../src/formats/input/input-format';
import { INPUT_FORMATS } from '../../../src/formats/input/input-formats';
import { Malformed } from '../../../src/formats/input/limits';
import { OUTPUT_FORMATS, type OutputFormat } from '../../../src/formats/output/output-formats';
import type { WorkerContext } from '../../../src/pipeline/context';
import type { Outbox } from '../../../src/pipeline/task/output/outbox';
import { OutputChannel } from '../../../src/pipeline/task/output/output-channel';
import { framed } from '../../support/batches';
import { Topic, recordOf, registered, specOf } from './harness';

/** The schema is a list of names, and a message has one byte for each. */
const oneByteEach: InputFormat = ({ text }) => {
  const plain = { aliases: [], units: undefined, groupType: undefined, clockUnit: undefined, wrappers: undefined };
  const number = { kind: 'leaf', shape: 'scalar', isOptional: false, typeText: 'byte', holdsNumbers: true } as const;
  const fields = text.split(',').map((name) => ({ name, path: [name], ...plain, ...number }));
  const checkLength = (length: number) => {
    if (length !== fields.length) throw new Malformed('it has the wrong length');
  };
  return {
    fields,
    root: { kind: 'fields', fields: fields.map((part) => ({ name: part.name, aliases: [], part })) },
    check: (body) => checkLength(body.end - body.start),
    toPlain: () => null,
    compile(bindings) {
      const slots = fields.map(({ name }) => bindings.slotOf(name, 'scalar'));
      return {
        tag: newTag(),
        certainScalars: 0,
        timeMsAt: () => NaN,
        groupValueAt: () => null,
        read({ bytes, start, end }, store) {
          checkLength(end - start);
          slots.forEach((slot, at) => {
            if (slot >= 0) store.scalars[store.scalarBase + slot] = bytes[start + at];
          });
        },
      };
    },
  };
};

test('one more input format needs only a line in the table, and mixes with the others in a topic', () => {
  INPUT_FORMATS.set('BYTES', oneByteEach);
  const topic = new Topic(specOf({ excludedFieldNames: ['b'] }));
  topic.schemas.set(1, { id: 1, format: 'BYTES', text: 'a,b,c', references: [] });
  topic.schemas.set(2, registered(2, recordOf({ a: 'int' })));
  const messages = [framed(1, Buffer.of(1, 2, 3)), framed(2, Buffer.of(14)), framed(1, Buffer.of(1))];
  expect(topic.read(messages)).toMatchObject([{ values: { a: 1, c: 3 } }, { values: { a: 7 } }, 'undecodable']);
  expect(topic.problems).toEqual(['it has the wrong length (schema 1)']);
  expect(topic.columnNames).toEqual(['mean_a', 'count_a', 'mean_c', 'count_c']);
});

test('one more output format needs only a line in the table', async () => {
  const csv: OutputFormat = {
    schemaType: 'CSV',
    schemaOf: (_, { measured }) => measured.map(({ name }) => name).join(),
    encoderOf: (_spec, _fields, text, id) => ({
      encode: ({ count }) => Buffer.from(`${id};${text};${count}`),
      keyOf: () => undefined,
    }),
    decoderOf: () => ({ decode: () => ({}) }),
    writtenFieldsOf: () => [],
  };
  OUTPUT_FORMATS.push(csv);
  const topic = new Topic(specOf({ format: 'CSV' }));
  topic.decoder.declareSchema(registered(1, recordOf({ a: 'int', b: 'int' })));
  const add = jest.fn();
  const channel = new OutputChannel(topic.spec, { add, counts: { rows: 0 } } as unknown as Outbox);
  channel.use({ encoder: csv.encoderOf(topic.spec, topic.fields, '', 0), schemaText: '', partitionCount: 1 });
  const register = jest.fn().mockResolvedValue(9);
  const internalRegistry = { latest: async () => undefined, register };
  const context = { internalRegistry, catalog: { partitionCountOf: () => undefined } } as unknown as WorkerContext;
  channel.use(await channel.prepare(topic.fields, context));
  channel.write({ startMs: 1000, count: 4 } as WindowRow);
  expect(register).toHaveBeenCalledWith('wind-aggregated-value', 'a,b', 'CSV');
  expect(String(add.mock.calls[0][0].value)).toBe('9;a,b;4');
});
