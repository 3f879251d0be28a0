import { engineNamed, ENGINES } from '../engines/engines';
import type { Result } from '../measure/result';
import { COMPARED_WORKLOADS } from '../suites';
import type { Recorded } from './results-file';
import { figure, summarize, type Summary } from './summary';
import { verdictsOf } from './targets';

/** Above this share of the measured CPU time, a JVM is said to be still compiling. */
const NOTABLE_COMPILING = 0.05;
const COLUMNS = ['Messages per CPU second', 'Range', 'Messages a second', 'Peak memory', 'First row', 'p99 delay'];

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const isShown = header.map((_, column) => rows.some((row) => row[column] !== '–'));
  const lines = [header, header.map(() => '---'), ...rows].map((row) => row.filter((_, column) => isShown[column]));
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function cellsOf(run: Summary): string[] {
  const hasRate = run.perCpuSecond > 0;
  return [
    hasRate ? figure(run.perCpuSecond) : '–',
    hasRate ? run.perCpuSecondRange.map((bound) => figure(bound)).join('–') : '–',
    hasRate ? figure(run.perSecond) : '–',
    figure(run.peakMb, ' MB'),
    figure(run.firstRowSeconds, ' s'),
    figure(run.p99DelayMs, ' ms'),
    run.rows > 0 ? run.rows.toLocaleString('en-US') : '–',
  ];
}

function comparison(results: readonly Result[], workload: string): string[] {
  const runs = ENGINES.map(({ name, label }) => ({ label, ...summarize(results, 'steady', workload, name) }));
  const rows = runs.filter(({ wasTried }) => wasTried).map((run) => [run.label, ...cellsOf(run)]);
  if (rows.length === 0) return [];
  const compiling = runs
    .filter(({ compilerShare }) => compilerShare > NOTABLE_COMPILING)
    .map(({ label, compilerShare }) => `${label} ${Math.round(100 * compilerShare)}%`);
  const note =
    compiling.length > 0 ? [`Measured CPU time still spent in the JIT compiler: ${compiling.join(', ')}.`] : [];
  return [`### Workload \`${workload}\``, table(['Engine', ...COLUMNS, 'Rows checked'], rows), ...note];
}

function furtherRuns(results: readonly Result[]): string[] {
  const hasTable = ({ workload, engine }: Result): boolean =>
    COMPARED_WORKLOADS.includes(workload) && summarize(results, 'steady', workload, engine).wasTried;
  const further = results
    .filter(({ failure }) => failure === undefined)
    .filter((result) => !(['steady', 'first-row'].includes(result.trial) && hasTable(result)));
  const kinds = new Map(further.map((result) => [[result.trial, result.workload, result.engine].join(), result]));
  const rows = [...kinds.values()].map(({ trial, workload, engine }) => [
    `\`${workload}\`${trial.endsWith('observed') ? `, ${trial}` : ''}`,
    engineNamed(engine).label,
    ...cellsOf(summarize(results, trial, workload, engine)),
  ]);
  return rows.length > 0 ? ['### Further runs', table(['Workload', 'Engine', ...COLUMNS, 'Rows checked'], rows)] : [];
}

function failures(results: readonly Result[]): string[] {
  const lines = results
    .filter(({ failure }) => failure !== undefined)
    .map(({ engine, workload, failure }) => `- ${engineNamed(engine).label} on \`${workload}\`: ${failure}`);
  return lines.length > 0 ? ['### Runs without figures', [...new Set(lines)].join('\n')] : [];
}

export function markdownOf({ settings, results }: Recorded): string {
  const verdicts = verdictsOf(results).map(({ target, measured, outcome }) => [target, measured, outcome]);
  return [
    ...settings.map(
      ({ command, startedAt, hardware, versions }) =>
        `\`${command}\` on ${startedAt.slice(0, 10)}, on ${hardware}. Versions: ${versions.join('; ')}.`,
    ),
    ...(verdicts.length > 0 ? ['### Targets', table(['Target', 'Measured', 'Outcome'], verdicts)] : []),
    ...COMPARED_WORKLOADS.flatMap((workload) => comparison(results, workload)),
    ...furtherRuns(results),
    ...failures(results),
  ].join('\n\n');
}

/** One line, for following a run. */
export function progressLineOf(result: Result): string {
  const run = summarize([result], result.trial, result.workload, result.engine);
  const cells = cellsOf(run);
  const names = ['per CPU second', 'range', 'a second', 'at the peak', 'to the first row', 'p99', 'rows right'];
  const figures = names.flatMap((name, index) => (cells[index] === '–' ? [] : `${cells[index]} ${name}`));
  const share = Number.isNaN(run.coreShare) ? [] : [`${figure(100 * run.coreShare, '%')} of a core`];
  const fleet = Number.isNaN(run.longestPauseMs)
    ? []
    : [
        `every topic after ${figure(run.everyTopicSeconds, ' s')}`,
        `a scrape ${figure(run.scrapeMs, ' ms')}`,
        `longest pause ${figure(run.longestPauseMs, ' ms')}`,
      ];
  return result.failure === undefined ? [...figures, ...share, ...fleet].join(', ') : `FAILED: ${result.failure}`;
}
