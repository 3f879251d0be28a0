import { PEERS } from '../engines/engines';
import type { Result } from '../measure/result';
import { COMPARED_WORKLOADS, SCALING_PAIRS, TWINS } from '../suites';
import { figure, median, ratiosOf, summarize, type Summary } from './summary';

export interface Verdict {
  readonly target: string;
  readonly measured: string;
  readonly outcome: 'met' | 'missed' | 'not measured';
}

type Lookup = (trial: string, workload: string, engine?: string) => Summary;

const LEAST_LEAD = 2.5;
const LEAST_LEADS: Readonly<Record<string, number | undefined>> = { narrow: 3, live: 1.5 };
/** A row that never comes counts as later than this. */
const KEEPING_UP_DELAY_MS = 3000;

/** Nothing if the runs that it needs were not asked for. */
function judge(target: string, needs: Summary[], value: number, unit: string, isMet: boolean, note = ''): Verdict[] {
  if (!needs.every(({ wasTried }) => wasTried)) return [];
  if (Number.isNaN(value)) return [{ target, measured: 'A run gave no figures', outcome: 'not measured' }];
  return [{ target, measured: figure(value, unit) + note, outcome: isMet ? 'met' : 'missed' }];
}

function under(target: string, run: Summary, value: number, limit: number, unit: string): Verdict[] {
  return judge(`${target} under ${figure(limit, unit)}`, [run], value, unit, value < limit);
}

/** The median of the rounds' ratios, against the peer that makes it least. */
function againstPeers(of: Lookup, workload: string, least: number): Verdict[] {
  const ours = of('steady', workload);
  const peers = PEERS.map(({ name, label }) => ({ label, run: of('steady', workload, name) }));
  if (!peers.some(({ run }) => run.wasTried)) return [];
  const fastest = peers
    .map(({ label, run }) => ({ label, ratio: median(ratiosOf(ours, run)) }))
    .filter(({ ratio }) => !Number.isNaN(ratio))
    .sort((one, other) => one.ratio - other.ratio)
    .at(0);
  const ratio = fastest?.ratio ?? NaN;
  return judge(`\`${workload}\`: ${least}× the fastest peer`, [ours], ratio, '×', ratio >= least, ` ${fastest?.label}`);
}

/** Only a run with `baseline` among its engines can tell. */
function againstBaseline(of: Lookup, workload: string, least: number, words: string): Verdict[] {
  const runs = [of('steady', workload), of('steady', workload, 'baseline')];
  const ratio = median(ratiosOf(runs[0], runs[1]));
  return judge(`\`${workload}\`: ${words} the baseline's rate`, runs, ratio, '×', ratio >= least);
}

function twins(of: Lookup): Verdict[] {
  const [protobuf, exploded] = TWINS.map(({ workload, twin }) => [of('steady', workload), of('steady', twin)]);
  const share = 100 * median(ratiosOf(protobuf[0], protobuf[1]));
  const cost = median(ratiosOf(exploded[1], exploded[0]));
  return [
    ...judge('`protobuf`: at least 60% of the rate of the same records in Avro', protobuf, share, '%', share >= 60),
    ...judge('`exploded`: a sample costs at most twice a plain record', exploded, cost, '×', cost <= 2),
  ];
}

function speed(of: Lookup): Verdict[] {
  return [
    ...COMPARED_WORKLOADS.flatMap((name) => againstPeers(of, name, LEAST_LEADS[name] ?? LEAST_LEAD)),
    ...['json', 'small-batches'].flatMap((name) => againstBaseline(of, name, 2, 'twice')),
    ...['narrow', 'wide', 'groups'].flatMap((name) => againstBaseline(of, name, 0.97, 'at least 97% of')),
    ...twins(of),
  ];
}

function idle(of: Lookup): Verdict[] {
  return ['batch', 'librdkafka'].flatMap((reader) => {
    const run = of('idle', 'idle', reader);
    return under(`Idle, \`${reader}\` reader: share of a core`, run, 100 * run.coreShare, 2, '%');
  });
}

function scaling(of: Lookup): Verdict[] {
  return SCALING_PAIRS.flatMap(({ what, ...names }) => {
    const [small, large] = [of('steady', names.small), of('steady', names.large)];
    const ratio = small.perCpuSecond / large.perCpuSecond;
    const target = `Ten times the ${what}: CPU time a message within a factor of two`;
    return judge(target, [small, large], ratio, '×', ratio >= 0.5 && ratio <= 2);
  });
}

function hour(of: Lookup): Verdict[] {
  const exact = of('over-buffer', 'hour-exact');
  const target = '`hour-exact`: reports being over `max_buffer_mb`, and survives';
  return [
    ...['hour-sketch', 'hour-no-quantiles'].flatMap((name) => {
      const run = of('first-row', name);
      return under(`\`${name}\`: peak memory`, run, run.peakMb, 300, ' MB');
    }),
    ...judge(target, [exact], exact.peakMb, ' MB at the peak', exact.refusal !== undefined),
  ];
}

function fleets(of: Lookup): Verdict[] {
  const [run, large] = [of('scraped', 'fleet'), of('scraped', 'large-fleet')];
  return [
    ...under('`fleet`: p99 delay', run, run.p99DelayMs, 1000, ' ms'),
    ...under('`fleet`: share of a core', run, 100 * run.coreShare, 35, '%'),
    ...under('`fleet`: peak memory', run, run.peakMb, 600, ' MB'),
    ...under("`fleet`: every topic's first row", run, run.everyTopicSeconds, 20, ' s'),
    ...under('`fleet`: longest pause, with scrapes and the page,', run, run.longestPauseMs, 100, ' ms'),
    ...under('`large-fleet`: keeps up, with a p99 delay', large, large.p99DelayMs, KEEPING_UP_DELAY_MS, ' ms'),
    ...under('`large-fleet`: peak memory', large, large.peakMb, 2000, ' MB'),
  ];
}

function observation(of: Lookup): Verdict[] {
  const [observed, unobserved] = [of('observed', 'narrow'), of('unobserved', 'narrow')];
  const cost = 100 * (1 - observed.perCpuSecond / unobserved.perCpuSecond);
  const target = 'Scrapes, page polling and statistics cost under 5% of the messages per CPU second';
  return judge(target, [observed, unobserved], cost, '%', cost < 5);
}

export function verdictsOf(results: readonly Result[]): Verdict[] {
  const of: Lookup = (trial, workload, engine) => summarize(results, trial, workload, engine);
  return [speed, fleets, idle, scaling, hour, observation].flatMap((verdicts) => verdicts(of));
}
