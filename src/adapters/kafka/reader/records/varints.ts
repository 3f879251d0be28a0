import { BadBatch } from './bad-batch';

export function malformed(): BadBatch {
  return new BadBatch('a record batch is malformed');
}

/** Reads zigzag varints. It checks no bounds: the caller compares `at` with its end afterwards. */
export class Varints {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;

  /** For lengths and offset deltas. Keeping them apart from times lets V8 count in integers. */
  nextInt(): number {
    const { bytes, at } = this;
    const first = bytes[at];
    if (first < 0x80) {
      this.at = (at + 1) | 0;
      return (first >> 1) ^ (0 - (first & 1));
    }
    const second = bytes[at + 1];
    if (second < 0x80) {
      this.at = (at + 2) | 0;
      return (((first & 0x7f) >> 1) | (second << 6)) ^ (0 - (first & 1));
    }
    return this.nextLargeInt() | 0;
  }

  private nextLargeInt(): number {
    const value = this.nextLong();
    if (value !== (value | 0)) throw malformed();
    return value;
  }

  next(): number {
    const { bytes, at } = this;
    return bytes[at] < 0x80 || bytes[at + 1] < 0x80 ? this.nextInt() : this.nextLong();
  }

  private nextLong(): number {
    const { bytes } = this;
    const first = bytes[this.at++];
    // The sign bit is left out, so that all 53 bits of a double are left for the magnitude.
    let magnitude = (first & 0x7f) >>> 1;
    for (let scale = 64; scale <= 2 ** 62; scale *= 128) {
      const byte = bytes[this.at++];
      magnitude += (byte & 0x7f) * scale;
      if (byte < 0x80) return first & 1 ? -magnitude - 1 : magnitude;
    }
    throw malformed();
  }
}
