import { PEERS } from './engines/engines';
import { jdks } from './engines/jdks';
import { VARIANTS } from './engines/worker';
import type { Tuning } from './engines/engine';
import type { TrialName } from './measure/trials';
import type { Options } from './options';

export interface Step extends Partial<Tuning> {
  readonly trial: TrialName;
  readonly workload: string;
  readonly engine: string;
}

/** Stands for the peer that did best in the tuning runs, or for Flink if there were none. */
export const STRONGEST = 'strongest';
export const HEADLINE = 'observatory';
export const TUNED_COMMITS_MS = [200, 1000, 5000];
const OTHER_BACKLOGS = ['json', 'small-batches', 'wide', 'groups', 'uneven', 'counters'];
export const COMPARED_WORKLOADS = [HEADLINE, 'protobuf', 'narrow', ...OTHER_BACKLOGS, 'exploded', 'live'];

/** The same samples, in the form under test and in plain Avro records. */
export const TWINS = [
  { workload: 'protobuf', twin: HEADLINE },
  { workload: 'exploded', twin: 'unexploded' },
];

/** Each pair differs by a factor of ten in one thing. */
export const SCALING_PAIRS = [
  { what: 'groups (1,000 to 10,000)', small: 'few-groups', large: 'groups' },
  { what: 'topics (10 to 100)', small: 'spread', large: 'many-topics' },
  { what: 'window length, same messages a row', small: 'spread', large: 'long-windows' },
  { what: 'window length, same message rate', small: 'spread', large: 'full-windows' },
];

const DUEL = ['batch', STRONGEST];

function steps(trial: TrialName, workloads: readonly string[], engines: readonly string[] = ['batch']): Step[] {
  return workloads.flatMap((workload) => engines.map((engine) => ({ trial, workload, engine })));
}

/** The steps take turns, in reverse every other round, so that a slow spell of the machine doesn't fall on one alone. */
function rounds({ starts }: Options, usual: number, turn: readonly Step[]): Step[] {
  return Array.from({ length: starts ?? usual }, (_, round) => (round % 2 === 0 ? turn : turn.toReversed())).flat();
}

function each(options: Options, usualRounds: number, workloads: readonly string[], engines: readonly string[]): Step[] {
  return workloads.flatMap((workload) => rounds(options, usualRounds, steps('steady', [workload], engines)));
}

/** Each JDK at the worker's commit interval, and then the better one at the longer intervals. */
function tuningSteps({ commitIntervalMs }: Options): Step[] {
  const [firstMs, ...longerMs] = commitIntervalMs === undefined ? TUNED_COMMITS_MS : [commitIntervalMs];
  const step = { trial: 'tuning', workload: HEADLINE } as const;
  return [
    ...['flink', 'kafka-streams'].flatMap((engine) => [
      ...jdks().map(({ version }) => ({ ...step, engine, java: version, commitIntervalMs: firstMs })),
      ...longerMs.map((intervalMs) => ({ ...step, engine, commitIntervalMs: intervalMs })),
    ]),
    ...[firstMs, ...longerMs].map((intervalMs) => ({ ...step, engine: 'clickhouse', commitIntervalMs: intervalMs })),
    // It is too slow to be the strongest, so it gets only the interval that costs it least.
    { ...step, engine: 'flink-sql', commitIntervalMs: longerMs.at(-1) ?? firstMs },
  ];
}

/** In the order of running, which puts the most important first. */
export const SUITES: Readonly<Record<string, (options: Options) => Step[]>> = {
  tuning: tuningSteps,
  headline: (options) => [
    ...rounds(options, 2, [...steps('steady', ['protobuf']), ...steps('steady', [HEADLINE], DUEL)]),
    ...steps('steady', ['protobuf'], [STRONGEST]),
  ],
  fleet: () => steps('scraped', ['fleet']),
  backlogs: (options) => [
    ...each(options, 2, ['narrow'], DUEL),
    ...each(options, 1, OTHER_BACKLOGS, DUEL),
    ...rounds(options, 1, [...steps('steady', ['unexploded']), ...steps('steady', ['exploded'], DUEL)]),
  ],
  live: (options) => each(options, 1, ['live'], DUEL),
  'large-fleet': () => steps('scraped', ['large-fleet']),
  recovery: () => steps('recovery', ['live'], DUEL),
  quick: (options) => each(options, 1, [HEADLINE, 'json', 'narrow', 'groups', 'live'], DUEL),
  compare: (options) => {
    const engines = options.engines ?? ['batch', ...PEERS.map(({ name }) => name).filter((name) => name !== 'faust')];
    return each(options, 1, options.workloads ?? COMPARED_WORKLOADS, engines);
  },
  slow: (options) => each(options, 1, ['narrow'], ['batch', 'librdkafka', 'faust', 'counting-loop', 'bare-walk']),
  observation: (options) => rounds(options, 4, [...steps('unobserved', ['narrow']), ...steps('observed', ['narrow'])]),
  scaling: (options) => {
    const workloads = new Set(SCALING_PAIRS.flatMap(({ small, large }) => [small, large]));
    return rounds(options, 2, steps('steady', [...workloads]));
  },
  hour: () => [...steps('first-row', ['hour-sketch', 'hour-no-quantiles']), ...steps('over-buffer', ['hour-exact'])],
  idle: () => steps('idle', ['idle'], ['batch', 'librdkafka']),
};

export const DEFAULT_SUITES = ['tuning', 'headline', 'fleet', 'backlogs', 'live', 'large-fleet', 'recovery'];

/** `--engines` picks among a suite's engines. Its peers take the place of the strongest, and its variants join the worker. */
function chosenEngines({ engine, trial }: Step, { engines }: Options, suite: string): readonly string[] {
  if (!engines || suite === 'compare') return [engine];
  const kin = engine === STRONGEST ? PEERS : engine === 'batch' && trial !== 'tuning' ? VARIANTS : [];
  return engines.filter((name) => name === engine || kin.some((other) => other.name === name));
}

export function planOf(options: Options): Step[] {
  return Object.keys(SUITES)
    .filter((suite) => options.suites.includes(suite))
    .flatMap((suite) =>
      SUITES[suite](options).flatMap((step) =>
        chosenEngines(step, options, suite).map((engine) => ({ ...step, engine })),
      ),
    )
    .filter(({ workload }) => options.workloads?.includes(workload) ?? true);
}
