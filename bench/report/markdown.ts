import { engineNamed, ENGINES } from '../engines/engines';
import { creditedRateOf, type Result } from '../measure/result';
import { HEADLINE } from '../suites';
import { bestTuningRun } from '../tuning';
import { WORKLOADS } from '../workloads';
import type { Recorded } from './results-file';
import { figure, ratiosOf, summarize, type Summary, summaryOf } from './summary';
import { verdictsOf } from './targets';

/** A heading, with the words that follow the same figure in a line of progress. */
type Column = readonly [heading: string, words: string, cellOf: (run: Summary) => string];

const percent = (share: number): string => (share > 0 ? `${Math.round(100 * share)}%` : '–');

const RATES: readonly Column[] = [
  ['Messages per CPU second', 'per CPU second', (run) => figure(run.perCpuSecond || NaN)],
  ['Of that CPU, JIT', 'of the CPU time compiling', (run) => percent(run.compilerShare)],
  ['Messages a second', 'a second', (run) => figure(run.perSecond || NaN)],
  ["Broker's CPU a message", "of the broker's a message", (run) => figure(run.brokerMicrosPerMessage, ' µs')],
];
const MEMORY: Column = ['Peak memory', 'at the peak', (run) => figure(run.peakMb, ' MB')];
const FIRST_ROW: Column = ['First row', 'to the first row', (run) => figure(run.firstRowSeconds, ' s')];
const ROWS: Column = ['Rows checked', 'rows right', (run) => (run.rows > 0 ? run.rows.toLocaleString('en-US') : '–')];
const LOAD: readonly Column[] = [
  ['Of a core', 'of a core', (run) => figure(100 * run.coreShare, '%')],
  ["Broker's share", 'of a core for the broker', (run) => figure(100 * run.brokerCoreShare, '%')],
  ['p99 delay', 'p99', (run) => figure(run.p99DelayMs, ' ms')],
];
const OF_FLEETS: readonly Column[] = [
  ['Every topic has a row', 'until every topic has a row', (run) => figure(run.everyTopicSeconds, ' s')],
  ['Creating a partition', 'to create a partition', (run) => figure(run.creationMs, ' ms')],
  ['A scrape', 'a scrape', (run) => figure(run.scrapeMs, ' ms')],
  ['Longest pause', 'longest pause', (run) => figure(run.longestPauseMs, ' ms')],
];
const RECOVERY: Column = ['From a kill to fresh rows', 'to recover', (run) => figure(run.recoverySeconds, ' s')];

/** Nothing without rows. Columns that have no figure are left out. */
function section(title: string, header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  if (rows.length === 0) return [];
  const isShown = header.map((_, column) => rows.some((row) => row[column] !== '–'));
  const lines = [header, header.map(() => '---'), ...rows].map((row) => row.filter((_, column) => isShown[column]));
  return [`### ${title}`, lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

function labelOf({ engine, java, commitIntervalMs }: Result): string {
  const { label, kind } = engineNamed(engine);
  const commit = commitIntervalMs < 1000 ? `${commitIntervalMs} ms` : `${commitIntervalMs / 1000} s`;
  return [label, ...(java ? [`Java ${parseInt(java)}`] : []), ...(kind === 'peer' ? [commit] : [])].join(', ');
}

/** One row for each workload and engine, with how far the worker was ahead of it in each round. */
function runs(title: string, all: readonly Result[], isShown: (run: Result) => boolean, columns: Column[]): string[] {
  const shown = all.filter((run) => run.failure === undefined && isShown(run));
  const kinds = new Map(shown.map((run) => [[run.trial, run.workload, run.engine].join(), run]));
  const placeOf = ({ workload, engine }: Result): number =>
    ENGINES.length * WORKLOADS.findIndex(({ name }) => name === workload) + ENGINES.indexOf(engineNamed(engine));
  const rows = [...kinds.values()]
    .sort((one, other) => placeOf(one) - placeOf(other))
    .map((run) => {
      const { trial, workload, engine } = run;
      const summary = summarize(all, trial, workload, engine);
      const ratios = engine === 'batch' ? [] : ratiosOf(summarize(all, trial, workload), summary);
      return [
        `\`${workload}\`${trial.endsWith('observed') ? `, ${trial}` : ''}`,
        labelOf(run),
        ratios.map((ratio) => figure(ratio, '×')).join(', ') || '–',
        ...columns.map(([, , cellOf]) => cellOf(summary)),
      ];
    });
  return section(
    title,
    ['Workload', 'Engine', "Worker's lead, by round", ...columns.map(([heading]) => heading)],
    rows,
  );
}

function tuning(results: readonly Result[]): string[] {
  const ours = summarize(results, 'steady', HEADLINE).perCpuSecond;
  const columns = [...RATES, MEMORY];
  const rows = results
    .filter(({ trial, failure }) => trial === 'tuning' && failure === undefined)
    .map((run) => [
      bestTuningRun(results, [run.engine]) === run ? `**${labelOf(run)}**` : labelOf(run),
      figure(ours / creditedRateOf(run), '×'),
      ...columns.map(([, , cellOf]) => cellOf(summaryOf([run]))),
    ]);
  const header = [
    'Peer, JDK and commit interval (its best in bold)',
    "Worker's lead",
    ...columns.map(([name]) => name),
  ];
  return section(`Every peer on \`${HEADLINE}\``, header, rows);
}

function failures(results: readonly Result[]): string[] {
  const workloads = new Map<string, Set<string>>();
  for (const run of results.filter(({ failure }) => failure !== undefined)) {
    const line = `${run.wasLeftOut ? engineNamed(run.engine).label : labelOf(run)}: ${run.failure}`;
    workloads.set(line, (workloads.get(line) ?? new Set<string>()).add(`\`${run.workload}\``));
  }
  const lines = [...workloads].map(([line, names]) => `- ${line} (${[...names].join(', ')})`);
  return lines.length > 0 ? ['### Runs without figures', lines.join('\n')] : [];
}

export function markdownOf({ settings, results }: Recorded): string {
  const verdicts = verdictsOf(results).map(({ target, measured, outcome }) => [target, measured, outcome]);
  const minutes = Math.ceil(results.reduce((total, { tookSeconds }) => total + tookSeconds, 0) / 60);
  const isLive = ({ workload }: Result): boolean => workload === 'live' || workload === 'idle';
  const isBacklog = (run: Result): boolean => !isLive(run) && !['tuning', 'scraped'].includes(run.trial);
  return [
    ...settings.map(
      ({ command, startedAt, hardware, versions }) =>
        `\`${command}\` on ${startedAt.slice(0, 10)}, on ${hardware}. Versions: ${versions.join('; ')}.`,
    ),
    `The runs took ${minutes} min. A lead is in messages per CPU second, without the time that a JVM spent compiling (JIT).`,
    ...section('Targets', ['Target', 'Measured', 'Outcome'], verdicts),
    ...runs('Backlogs', results, isBacklog, [...RATES, MEMORY, FIRST_ROW, ROWS]),
    ...tuning(results),
    ...runs('Live traffic', results, (run) => isLive(run) && run.trial !== 'recovery', [
      ...LOAD,
      RATES[1],
      MEMORY,
      ROWS,
    ]),
    ...runs('Fleets', results, ({ trial }) => trial === 'scraped', [...LOAD, MEMORY, ...OF_FLEETS, ROWS]),
    ...runs('Recovery', results, ({ trial }) => trial === 'recovery', [RECOVERY, ROWS]),
    ...failures(results),
  ].join('\n\n');
}

/** One line, for following a run. */
export function progressLineOf(result: Result): string {
  const run = summaryOf([result]);
  const figures = [...RATES, ...LOAD, MEMORY, FIRST_ROW, ...OF_FLEETS, RECOVERY, ROWS]
    .map(([, words, cellOf]) => `${cellOf(run)} ${words}`)
    .filter((text) => !text.startsWith('–'));
  const outcome = result.failure === undefined ? figures.join(', ') : `NO FIGURES: ${result.failure}`;
  return `${result.workload}, ${result.trial}, ${labelOf(result)} (${result.tookSeconds} s): ${outcome}`;
}
