import { spawn } from 'node:child_process';
import { toolPath } from '../../scripts/tools';
import { endProcess, isRunning, tieToThisProcess } from './processes';
import type { Rig } from './rig';

const AGENT =
  '[agent]\n  flush_interval = "200ms"\n  omit_hostname = true\n  skip_processors_after_aggregators = true\n';

/** Runs Telegraf until the rig stops. Both functions throw once it has failed. */
export function startTelegraf(rig: Rig, config: string): { lines(): string[]; log(): string } {
  // A test's consumer group is its own.
  const own = config.includes('consumer_group')
    ? config
    : config.replace('\n', `\n  consumer_group = "${rig.prefix}-telegraf"\n`);
  const child = spawn(toolPath('telegraf'), ['--config', rig.file('telegraf.conf', AGENT + own)]);
  tieToThisProcess(child);
  rig.defer(() => endProcess(child, 'SIGKILL'));
  let [stdout, stderr] = ['', ''];
  child.stdout.on('data', (chunk) => (stdout += chunk));
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const log = () => {
    if (!isRunning(child) || stderr.includes(' E! ')) throw new Error(`Telegraf failed:\n${stderr}`);
    return stderr;
  };
  return { log, lines: () => (log(), stdout.split('\n').slice(0, -1)) };
}
