/** WebAssembly instructions in their binary form, nested as expressions. */
export type Code = readonly (number | Code)[];

/** A parameter or local. */
export interface Variable {
  readonly value: Code;
  set(value: Operand): Code;
}

/** A number stands for an `i32` constant, and a variable for its value. */
export type Operand = number | Variable | Code;
type Instruction = (...operands: Operand[]) => Code;

export const [I32, I64, F64, V128] = [0x7f, 0x7e, 0x7c, 0x7b];
export const END = 0x0b;
const [LOOP, IF, ELSE, BRANCH_IF, NO_RESULT, SIMD] = [0x03, 0x04, 0x05, 0x0d, 0x40, 0xfd];

export function unsigned(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...unsigned(value >>> 7)];
}

function signed(value: bigint): number[] {
  const low = Number(value & 0x7fn);
  return value >= -0x40 && value < 0x40 ? [low] : [low | 0x80, ...signed(value >> 7n)];
}

function bytesOf(value: number): number[] {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleLE(value);
  return [...bytes];
}

export function codeOf(operand: Operand): Code {
  if (typeof operand === 'number') return [0x41, signed(BigInt(operand | 0))];
  return 'value' in operand ? operand.value : operand;
}

function instruction(...opcode: Code): Instruction {
  return (...operands) => [operands.map(codeOf), opcode];
}

const vectorInstruction = (opcode: number): Instruction => instruction(SIMD, unsigned(opcode));

// An access is to `address + offset`, which need not be aligned.
function loader(...opcode: number[]): (address: Operand, offset?: number) => Code {
  return (address, offset = 0) => [codeOf(address), opcode, 0, unsigned(offset)];
}

function storer(...opcode: number[]): (address: Operand, offset: number, value: Operand) => Code {
  return (address, offset, value) => [codeOf(address), codeOf(value), opcode, 0, unsigned(offset)];
}

export const i32 = {
  load: loader(0x28),
  loadByte: loader(0x2d),
  loadTwoBytes: loader(0x2f),
  store: storer(0x36),
  storeByte: storer(0x3a),
  isEqual: instruction(0x46),
  isUnequal: instruction(0x47),
  isLess: instruction(0x48),
  /** As unsigned numbers, so a negative one is not below. */
  isBelow: instruction(0x49),
  isGreater: instruction(0x4a),
  add: instruction(0x6a),
  subtract: instruction(0x6b),
  multiply: instruction(0x6c),
  and: instruction(0x71),
  or: instruction(0x72),
  xor: instruction(0x73),
  shiftLeft: instruction(0x74),
  shiftRight: instruction(0x76),
  ofLong: instruction(0xa7),
};

export const i64 = {
  of: (value: bigint): Code => [0x42, signed(BigInt.asIntN(64, value))],
  load: loader(0x29),
  trailingZeros: instruction(0x7a),
  add: instruction(0x7c),
  subtract: instruction(0x7d),
  multiply: instruction(0x7e),
  and: instruction(0x83),
  or: instruction(0x84),
  xor: instruction(0x85),
  shiftRight: instruction(0x88),
  ofInt: instruction(0xac),
};

export const f64 = {
  of: (value: number): Code => [0x44, bytesOf(value)],
  load: loader(0x2b),
  loadFloat: (address: Operand): Code => [loader(0x2a)(address), 0xbb],
  store: storer(0x39),
  negate: instruction(0x9a),
  divide: instruction(0xa3),
  ofLong: instruction(0xb9),
};

/** Sixteen bytes at a time. */
export const vector = {
  load: loader(SIMD, 0x00),
  store: storer(SIMD, 0x0b),
  /** A bit for each byte in which the two differ. */
  differences: (one: Operand, other: Operand): Code => vectorInstruction(0x64)(vectorInstruction(0x24)(one, other)),
};

/** Two doubles at a time. */
export const pair = {
  of: (value: number): Code => [SIMD, 0x0c, bytesOf(value), bytesOf(value)],
  storeOne: (address: Operand, offset: number, value: Operand, lane: number): Code => [
    storer(SIMD, 0x5b)(address, offset, value),
    lane,
  ],
  /** From the two floats at the address, or in the vector's first half. */
  loadFloats: (address: Operand): Code => vectorInstruction(0x5f)(loader(SIMD, 0x5d)(address)),
  ofFloats: vectorInstruction(0x5f),
  toFloats: vectorInstruction(0x5e),
  storeFloats: (address: Operand, floats: Operand): Code => [storer(SIMD, 0x5b)(address, 0, floats), 0],
  /** All bits set where true. */
  isEqual: vectorInstruction(0x47),
  and: vectorInstruction(0x4e),
  /** The first where the third's bits are set, else the second. */
  choose: vectorInstruction(0x52),
  add: vectorInstruction(0xf0),
  subtract: vectorInstruction(0xf1),
  multiply: vectorInstruction(0xf2),
  divide: vectorInstruction(0xf3),
  /** The first, unless the second is less. So a second that is NaN is passed over. */
  lesser: vectorInstruction(0xf6),
  greater: vectorInstruction(0xf7),
};

/** Four floats at a time. The two are as for a pair. */
export const quad = { lesser: vectorInstruction(0xea), greater: vectorInstruction(0xeb) };

/** The first if the third is true, else the second. */
export const select = instruction(0x1b);
export const giveBack = instruction(0x0f);

export function increase(variable: Variable, step: Operand): Code {
  return variable.set(i32.add(variable, step));
}

export function when(condition: Operand, body: Code, otherwise?: Code): Code {
  return [codeOf(condition), IF, NO_RESULT, body, otherwise ? [ELSE, otherwise] : [], END];
}

export function doWhile(body: Code, condition: Operand): Code {
  return [LOOP, NO_RESULT, body, codeOf(condition), BRANCH_IF, 0, END];
}

export function repeatWhile(condition: Operand, ...body: Code[]): Code {
  return when(condition, doWhile(body, condition));
}
