import { Fault } from '../../core/fault';
import type { FieldBindings } from '../fields/field-catalog';
import { flattenedName, validName } from '../fields/field-names';

/** So many keys are made known as fields, which lets a notice say which one a misspelt name means. */
const NOTED_KEYS = 64;
const MAX_KEY_BYTES = 256;
/** Each ASCII character as it is in a valid name. */
const IN_NAMES = Buffer.from(validName(String.fromCharCode(...new Array<number>(0x80).keys())));

/** Finds the entries that settings name among the keys of one map. It throws a `Fault` where two keys have one name. */
export class EntryKeys {
  /** How messages have written each key. */
  private readonly spellings: (string | undefined)[];
  private keysToNote = NOTED_KEYS;

  /** `keys` are valid names. */
  constructor(
    private readonly path: readonly string[],
    private readonly keys: readonly string[],
    private readonly bindings: FieldBindings,
  ) {
    this.spellings = keys.map(() => undefined);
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
      const spelling = this.spellings[index] ?? '';
      while (at > 0 && spelling.charCodeAt(at - 1) === bytes[start + at - 1]) at--;
      if (at === 0) return index;
      isSlow = true;
    }
    return isSlow ? this.indexOf(bytes.toString('utf8', start, end)) : -1;
  }

  indexOf(key: string): number {
    const index = key.length > MAX_KEY_BYTES ? -1 : this.keys.indexOf(validName(key));
    const known = index < 0 ? undefined : this.spellings[index];
    if (known !== undefined && known !== key) throw this.clash(known, key);
    if (index >= 0 ? known === undefined : this.keysToNote > 0) this.bindings.noteField([...this.path, key]);
    if (index >= 0) this.spellings[index] = key;
    if (this.keysToNote > 0) this.keysToNote--;
    return index;
  }

  private clash(one: string, other: string): Fault {
    const name = flattenedName([...this.path, one]);
    return new Fault(
      'name_clash',
      `The entries ${JSON.stringify(one)} and ${JSON.stringify(other)} of a map both flatten to ${name}. Take that name ` +
        'out of the settings, or explode the map and group by its key.',
    );
  }
}
