import { type AvroType, branchesOf } from '../../avro/types';

/** The byte that comes before a value, and the one that stands for a missing value. -1: there is none. */
export interface UnionBytes {
  readonly valueByte: number;
  readonly nullByte: number;
}

export function unionBytesOf(type: AvroType, writesNull: boolean): UnionBytes {
  if (type.kind !== 'union') return { valueByte: -1, nullByte: -1 };
  const nullIndex = writesNull ? type.branches.findIndex((branch) => branch.kind === 'null') : -1;
  return {
    valueByte: 2 * type.branches.findIndex((branch) => branch.kind !== 'null'),
    nullByte: nullIndex < 0 ? -1 : 2 * nullIndex,
  };
}

/** The type itself if it is no array. */
export function elementTypeOf(type: AvroType): AvroType {
  for (const branch of branchesOf(type)) if (branch.kind === 'array') return branch.items;
  return type;
}
