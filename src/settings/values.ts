import convict from 'convict';
import { NestedRefusal, type Path, type Raw, Refusal } from './value-formats/format';
import { describeGiven, type Given, type Layer, shownName } from './given';
import { definitionOf, type Key, type ValueOf } from './schema';
import type { Findings } from './settings-error';

/** The settings of some layers, each parsed by its format. A wrong one is recorded, and its default stands in. */
export class Values {
  private readonly parsed = new Map<Key, unknown>();
  /** By key, what may be misunderstood in a value that is accepted. */
  readonly doubts = new Map<Key, string>();
  /** By the key of a `_file` form, what was read from the file. */
  readonly fileTexts = new Map<Key, string>();
  /** Those of `doubts` that a value raises alone. */
  private readonly formatDoubts = new Map<Key, string>();
  private readonly faulty = new Set<Key>();

  /** Later layers override earlier ones. */
  constructor(
    keys: readonly Key[],
    private readonly layers: readonly Layer[],
    readonly findings: Findings,
  ) {
    // convict is given no environment or arguments of its own: it would let an empty variable override a default,
    // and turn the flag value 007 into 7.
    const config = convict(this.schemaOf(keys), { env: {}, args: [] });
    for (const layer of layers) {
      const present = keys.filter((key) => layer.has(key));
      config.load(Object.fromEntries(present.map((key) => [key, layer.get(key)?.raw])));
    }
    config.validate({ allowed: 'strict' });
  }

  /** These values under further layers. Only what those set is parsed, since a file may have thousands of them. */
  under(layers: readonly Layer[], findings: Findings): Values {
    const keys = new Set(layers.flatMap((layer) => [...layer.keys()]));
    const values = new Values([...keys], [...this.layers, ...layers], findings);
    for (const [key, value] of this.parsed) if (!keys.has(key)) values.parsed.set(key, value);
    for (const [key, doubt] of this.formatDoubts) if (!keys.has(key)) values.doubts.set(key, doubt);
    return values;
  }

  get<K extends Key>(key: K): ValueOf<K> {
    return this.parsed.get(key) as ValueOf<K>;
  }

  /** The index of the layer that sets the key, or -1. */
  rankOf(key: Key): number {
    return this.layers.findLastIndex((layer) => layer.has(key));
  }

  isSet(key: Key): boolean {
    return this.rankOf(key) >= 0;
  }

  /** Whether none of the keys is at fault, so that a check across them would not just report a consequence. */
  areSound(...keys: Key[]): boolean {
    return keys.every((key) => !this.faulty.has(key));
  }

  describe(key: Key): string {
    return describeGiven(key, this.givenFor(key));
  }

  refuse(key: Key, problem: string): void {
    this.faulty.add(key);
    this.findings.faults.add(`${this.describe(key)}: ${problem}`);
  }

  /** For a part of a nested value, as in `fields[1].kind`. */
  refuseAt(key: Key, path: Path, problem: string): void {
    const { origin, rule, placeOf } = this.givenFor(key);
    const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${shownName(step)}`));
    this.faulty.add(key);
    this.findings.faults.add(
      `${rule ? `${rule}.` : ''}${key}${steps.join('')} (${placeOf?.(path) ?? origin}): ${problem}`,
    );
  }

  givenFor(key: Key): Given {
    return (
      this.layers[this.rankOf(key)]?.get(key) ?? {
        raw: definitionOf(key).default ?? '',
        source: 'default',
        origin: 'the default',
      }
    );
  }

  /** Defaults are text and formats are functions, so convict coerces nothing: its own formats read "1,5" as 1. */
  private schemaOf(keys: readonly Key[]): convict.Schema<Record<string, Raw | undefined>> {
    return Object.fromEntries(
      keys.map((key) => {
        const { doc, default: fallback, sensitive } = definitionOf(key);
        return [key, { doc, default: fallback, sensitive, format: (raw: Raw): void => this.parse(key, raw) }];
      }),
    );
  }

  private parse(key: Key, raw: Raw): void {
    const { format, default: fallback } = definitionOf(key);
    try {
      this.parsed.set(key, format.parse(raw));
      const doubt = [raw]
        .flat()
        .flatMap((text) => format.doubt?.(text) ?? [])
        .at(0);
      for (const doubts of doubt === undefined ? [] : [this.doubts, this.formatDoubts]) {
        doubts.set(key, `${this.describe(key)}: ${doubt}`);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error instanceof NestedRefusal)
        for (const { path, message } of error.problems) this.refuseAt(key, path, message);
      else this.refuse(key, `${error.message} Allowed: ${format.allowed}.`.trim());
      if (fallback !== undefined) this.parsed.set(key, format.parse(fallback));
    }
  }
}
