import { ENGINES } from './engines/engines';
import { VARIANTS } from './engines/worker';
import type { TrialName } from './measure/trials';
import type { Options } from './options';

export interface Step {
  readonly trial: TrialName;
  readonly workload: string;
  readonly engine: string;
}

export const COMPARED_WORKLOADS = ['narrow', 'narrow-no-quantiles', 'wide', 'groups', 'live'];

/** Each pair differs by a factor of ten in one thing. */
export const SCALING_PAIRS = [
  { what: 'groups (1,000 to 10,000)', small: 'few-groups', large: 'groups' },
  { what: 'topics (10 to 100)', small: 'spread', large: 'many-topics' },
  { what: 'window length, same messages a row', small: 'spread', large: 'long-windows' },
  { what: 'window length, same message rate', small: 'spread', large: 'full-windows' },
];

const EVERY_ENGINE = ENGINES.map(({ name }) => name);
const AGGREGATORS = ENGINES.filter(({ kind }) => kind !== 'loop').map(({ name }) => name);

function steps(trial: TrialName, workloads: readonly string[], engines: readonly string[] = ['batch']): Step[] {
  return workloads.flatMap((workload) => engines.map((engine) => ({ trial, workload, engine })));
}

function repeated(times: number, some: readonly Step[]): Step[] {
  return Array.from({ length: times }, () => some).flat();
}

/** In the order of running. The fleet is last because its 6,000 partitions keep the broker busy for a while. */
export const SUITES: Readonly<Record<string, (options: Options) => Step[]>> = {
  compare: ({ workloads }) =>
    (workloads ?? COMPARED_WORKLOADS).flatMap((workload) =>
      // The loops compute nothing, so this workload is `narrow` to them.
      steps('steady', [workload], workload === 'narrow-no-quantiles' ? AGGREGATORS : EVERY_ENGINE),
    ),
  observation: ({ starts }) =>
    repeated(
      starts,
      (['unobserved', 'observed', 'observed', 'unobserved'] as const).flatMap((trial) => steps(trial, ['narrow'])),
    ),
  librdkafka: () => steps('steady', ['narrow', 'spread'], ['librdkafka', 'counting-loop']),
  scaling: () => SCALING_PAIRS.flatMap(({ small, large }) => steps('steady', [small, large])),
  hour: () => [...steps('first-row', ['hour-sketch', 'hour-no-quantiles']), ...steps('over-buffer', ['hour-exact'])],
  idle: () => steps('idle', ['idle'], ['batch', 'librdkafka']),
  fleet: () => steps('scraped', ['fleet']),
  'large-fleet': () => steps('scraped', ['large-fleet']),
};

/** Suites share their steady-state runs. */
export function planOf(options: Options): Step[] {
  const { suites, workloads, engines, starts } = options;
  const chosen = Object.keys(SUITES)
    .filter((suite) => suites.includes(suite))
    .flatMap((suite) => SUITES[suite](options))
    .filter(
      ({ workload, engine }) =>
        (workloads?.includes(workload) ?? true) &&
        (engines?.includes(engine) ?? !VARIANTS.some(({ name }) => name === engine)),
    );
  const keys = chosen.map((step) => JSON.stringify(step));
  const distinct = chosen.filter((step, index) => step.trial !== 'steady' || keys.indexOf(keys[index]) === index);
  // The engines of a workload take turns, so that a slow spell of the machine doesn't fall on one alone.
  const turns: Step[][] = [];
  for (const step of distinct) {
    const last = turns.at(-1);
    if (step.trial === 'steady' && last?.[0].trial === 'steady' && areCompared(last[0], step)) last.push(step);
    else turns.push([step]);
  }
  return turns.flatMap((turn) => (turn[0].trial === 'steady' ? alternating(starts, turn) : turn));
}

/** Whoever goes first reads the backlog into the page cache for the others, so every other round is reversed. */
function alternating(rounds: number, turn: readonly Step[]): Step[] {
  return Array.from({ length: rounds }, (_, round) => (round % 2 === 0 ? turn : turn.toReversed())).flat();
}

function areCompared(one: Step, other: Step): boolean {
  const isScaled = ({ workload }: Step): boolean =>
    SCALING_PAIRS.some(({ small, large }) => [small, large].includes(workload));
  return one.workload === other.workload || (isScaled(one) && isScaled(other));
}
