import type { FieldBindings } from '../fields/field-catalog';
import { validName } from '../fields/field-names';

/** So many keys are made known as fields, which lets a notice say which one a misspelt name means. */
const NOTED_KEYS = 64;
const MAX_KEY_BYTES = 256;
/** Each ASCII character as it is in a valid name. */
const IN_NAMES = Buffer.from(validName(String.fromCharCode(...new Array<number>(0x80).keys())));

/** Finds the entries that settings name among the keys of one map. */
export class EntryKeys {
  private readonly isSeen: boolean[];
  private keysToNote = NOTED_KEYS;

  /** `keys` are valid names. */
  constructor(
    private readonly path: readonly string[],
    private readonly keys: readonly string[],
    private readonly bindings: FieldBindings,
  ) {
    this.isSeen = keys.map(() => false);
  }

  /** -1 where it is none of them. */
  indexAt(bytes: Buffer, start: number, end: number): number {
    const { keys } = this;
    if (end - start > MAX_KEY_BYTES) return -1;
    let isSlow = this.keysToNote > 0;
    for (let at = start; at < end; at++) if (bytes[at] >= 0x80) isSlow = true;
    for (let index = 0; index < keys.length && !isSlow; index++) {
      const key = keys[index];
      let at = 0;
      while (at < key.length && key.charCodeAt(at) === IN_NAMES[bytes[start + at]]) at++;
      if (at < key.length || at !== end - start) continue;
      if (this.isSeen[index]) return index;
      isSlow = true;
    }
    return isSlow ? this.indexOf(bytes.toString('utf8', start, end)) : -1;
  }

  indexOf(key: string): number {
    const index = key.length > MAX_KEY_BYTES ? -1 : this.keys.indexOf(validName(key));
    if (index >= 0 ? !this.isSeen[index] : this.keysToNote > 0) this.bindings.noteField([...this.path, key]);
    if (index >= 0) this.isSeen[index] = true;
    if (this.keysToNote > 0) this.keysToNote--;
    return index;
  }
}
