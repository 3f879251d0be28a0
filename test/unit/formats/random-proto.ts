import { parse, type Type } from 'protobufjs';
import type { Dice } from './random-avro';

type Plain = Record<string, unknown>;

const NUMBERS = 'double float int32 uint32 sint32 fixed32 sfixed32 int64 uint64 sint64 fixed64 sfixed64'.split(' ');

interface RandomField {
  readonly name: string;
  readonly type: string;
  readonly label: '' | 'optional' | 'repeated' | 'oneof' | 'map';
  readonly fields?: RandomField[];
}

/** A random message type in proto2 or proto3, with protobufjs as the reference for its bytes. */
export class RandomProto {
  readonly text: string;
  private readonly type: Type;
  private readonly fields: RandomField[];
  private readonly isProto3: boolean;
  private typeCount = 0;

  constructor(private readonly dice: Dice) {
    this.isProto3 = dice.below(3) > 0;
    this.fields = this.randomFields(0);
    this.text = `syntax = "proto${this.isProto3 ? 3 : 2}"; ${this.textOf('Top', this.fields)} enum Mode { A = 0; B = 7; }`;
    this.type = parse(this.text, { keepCase: true }).root.resolveAll().lookupType('Top');
  }

  /** Several messages in a row are one merged message, whose repeated fields lie apart. */
  encode(parts = 1): Buffer {
    const encodeOne = () => this.type.encode(this.type.fromObject(this.valueOf(this.fields))).finish();
    return Buffer.concat(Array.from({ length: parts }, encodeOne));
  }

  /** The numbers that the reference finds in the bytes, by flattened name. */
  numbersIn(bytes: Buffer): Record<string, number | number[]> {
    const numbers: Record<string, number | number[]> = {};
    const visit = (fields: RandomField[], value: Plain | undefined, prefix: string) => {
      for (const { name, type, label, fields: inner } of fields) {
        const own = value?.[name];
        if (inner && label !== 'repeated' && label !== 'map')
          visit(inner, own as Plain | undefined, `${prefix}${name}_`);
        if (!NUMBERS.includes(type) || label === 'map') continue;
        const absent = value && label === '' ? 0 : NaN;
        numbers[prefix + name] = label === 'repeated' ? ((own ?? []) as string[]).map(Number) : Number(own ?? absent);
      }
    };
    visit(this.fields, this.type.toObject(this.type.decode(bytes), { longs: String }), '');
    return numbers;
  }

  private randomFields(depth: number): RandomField[] {
    const { dice } = this;
    return dice.several(depth === 0 ? 12 : 5, (index) => {
      const label = dice.pick([
        this.isProto3 ? '' : 'optional',
        this.isProto3 ? '' : 'optional',
        'optional',
        'repeated',
        'oneof',
        'map',
      ] as const);
      const name = `f${index}`;
      if (depth < 3 && dice.below(5) === 0)
        return { name, label, type: `T${this.typeCount++}`, fields: this.randomFields(depth + 1) };
      return { name, label, type: dice.pick([...NUMBERS, 'double', 'bool', 'string', 'bytes', 'Mode']) };
    });
  }

  private textOf(name: string, fields: RandomField[]): string {
    const lineOf = (field: RandomField) => {
      const number = (fields.indexOf(field) + 1) * this.dice.pick([1, 1, 1, 17, 101_113]);
      const isPackable = field.label === 'repeated' && NUMBERS.includes(field.type);
      const type =
        field.label === 'map'
          ? `map<string, ${field.type}>`
          : `${field.label === 'oneof' ? '' : field.label} ${field.type}`;
      return `${type} ${field.name} = ${number}${isPackable ? ` [packed = ${this.dice.below(2) === 0}]` : ''};`;
    };
    const members = fields.filter(({ label }) => label === 'oneof');
    return [
      `message ${name} {`,
      ...fields.filter(({ label }) => label !== 'oneof').map(lineOf),
      members.length > 0 ? `oneof choice { ${members.map(lineOf).join(' ')} }` : '',
      ...fields.map(({ type, fields: inner }) => (inner ? this.textOf(type, inner) : '')),
      '}',
    ].join('\n');
  }

  private valueOf(fields: RandomField[]): Plain {
    const { dice } = this;
    const chosen = dice.pick(fields.filter(({ label }) => label === 'oneof'));
    const present = fields.filter((field) => (field.label === 'oneof' ? field === chosen : dice.below(4) > 0));
    return Object.fromEntries(
      present.map((field) => {
        const one = () => (field.fields ? this.valueOf(field.fields) : this.scalarOf(field.type));
        return [
          field.name,
          field.label === 'repeated'
            ? dice.several(4, one)
            : field.label === 'map'
              ? { ...dice.several(2, one) }
              : one(),
        ];
      }),
    );
  }

  private scalarOf(type: string): unknown {
    const { dice } = this;
    // The reference leaves -0 out, as if it were the default.
    if (type === 'double' || type === 'float')
      return (type === 'float' ? Math.fround(dice.double()) : dice.double()) + 0;
    if (!NUMBERS.includes(type))
      return { bool: dice.below(2) === 0, string: 'é'.repeat(dice.below(99)), bytes: dice.bytes(3), Mode: 7 }[type];
    const bits = type.endsWith('64') ? 64 : 32;
    const integer = /^(?:uint|fixed)/.test(type) ? BigInt.asUintN(bits, dice.integer(bits)) : dice.integer(bits);
    return bits === 64 ? String(integer) : Number(integer);
  }
}
