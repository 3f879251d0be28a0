import { type Code, codeOf, END, I32, unsigned, type Variable } from './instructions';

export type Declare = (type: number, count: number) => Variable[];

/** Its parameters and its result are all `I32`. */
export interface Routine {
  readonly parameterCount: number;
  readonly locals: readonly number[];
  readonly body: Code;
}

export type Call = (...parameters: number[]) => number;

export interface Instance<Name extends PropertyKey> {
  readonly calls: Readonly<Record<Name, Call>>;
  /** It can't grow. */
  readonly memory: ArrayBuffer;
}

// Node has it unless it runs without a JIT, but TypeScript declares it only for browsers.
declare const WebAssembly: {
  validate(bytes: Uint8Array): boolean;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: { memory: { buffer: ArrayBuffer } } };
};

const flatten = (code: Code): number[] => code.flatMap((part) => (typeof part === 'number' ? part : flatten(part)));
const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (code: Code): Code => [unsigned(flatten(code).length), code];
const text = (name: string): Code => sized([...Buffer.from(name)]);

/** `write` gets the parameters and a way to declare locals. The routine gives 0 unless it gives something back. */
export function routine(parameterCount: number, write: (parameters: Variable[], declare: Declare) => Code): Routine {
  const types: number[] = [];
  const declare: Declare = (type, count) =>
    Array.from({ length: count }, () => {
      const index = unsigned(types.push(type) - 1);
      return { value: [0x20, index], set: (value) => [codeOf(value), 0x21, index] };
    });
  const body = [write(declare(I32, parameterCount), declare), codeOf(0)];
  return { parameterCount, locals: types.slice(parameterCount), body };
}

function assemble(named: Readonly<Record<string, Routine>>, memoryBytes: number): Uint8Array {
  const routines = Object.values(named);
  const pages = unsigned(Math.ceil(memoryBytes / 65_536));
  const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
  const types = routines.map(({ parameterCount }) => [0x60, sized(Array<number>(parameterCount).fill(I32)), 1, I32]);
  const typeIndexes = routines.map((_, index) => unsigned(index));
  const names = Object.keys(named).map((name, index) => [text(name), 0x00, unsigned(index)]);
  const bodies = routines.map(({ locals, body }) => sized([list(locals.map((type) => [1, type])), body, END]));
  return Uint8Array.from(
    flatten([
      [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
      section(1, types),
      section(3, typeIndexes),
      section(5, [[0x01, pages, pages]]),
      section(7, [...names, [text('memory'), 0x02, 0]]),
      section(10, bodies),
    ]),
  );
}

/** Absent where the processor lacks the SIMD instructions. The caller's plain code must then give the same result. */
export function instantiate<Name extends string>(
  routines: Readonly<Record<Name, Routine>>,
  memoryBytes: number,
): Instance<Name> | undefined {
  const program = assemble(routines, memoryBytes);
  if (typeof WebAssembly !== 'object' || !WebAssembly.validate(program)) return undefined;
  const { memory, ...calls } = new WebAssembly.Instance(new WebAssembly.Module(program)).exports;
  return { calls: calls as Record<Name, Call>, memory: memory.buffer };
}
