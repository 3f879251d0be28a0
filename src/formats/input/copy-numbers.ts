/** Unrolled, and in 32-bit arithmetic, which spares V8 its checks for overflow. */
export function copyDoubles(view: DataView, start: number, target: Float64Array, at: number, count: number): void {
  const end = (at + count) | 0;
  for (; at + 4 <= end; at = (at + 4) | 0, start = (start + 32) | 0) {
    target[at] = view.getFloat64(start, true);
    target[(at + 1) | 0] = view.getFloat64((start + 8) | 0, true);
    target[(at + 2) | 0] = view.getFloat64((start + 16) | 0, true);
    target[(at + 3) | 0] = view.getFloat64((start + 24) | 0, true);
  }
  for (; at < end; at++, start += 8) target[at] = view.getFloat64(start, true);
}

export function copyFloats(view: DataView, start: number, target: Float64Array, at: number, count: number): void {
  let index = 0;
  for (; index + 4 <= count; index += 4) {
    const position = (start + (index << 2)) | 0;
    const to = (at + index) | 0;
    target[to] = view.getFloat32(position, true);
    target[to + 1] = view.getFloat32(position + 4, true);
    target[to + 2] = view.getFloat32(position + 8, true);
    target[to + 3] = view.getFloat32(position + 12, true);
  }
  for (; index < count; index++) target[at + index] = view.getFloat32(start + 4 * index, true);
}
