import type { Worker } from '../../pipeline/worker/worker';
import type { Clock } from '../../ports/clock';
import type { Log } from '../../ports/observer';
import type { Invocation } from '../command';
import { Reloader } from './reloader';
import { watchConfig } from './watch-config';

/** Reloads the worker's rules when its config file changes, and on SIGHUP, until the invocation ends. */
export function followConfig({ settings, signal, own }: Invocation, worker: Worker, clock: Clock, log: Log): void {
  const { path, version } = settings.loading;
  const reloader = path === undefined ? undefined : new Reloader(path, settings, worker, clock, log);
  const reload = (trigger: 'file' | 'signal'): void => {
    if (signal.aborted) return;
    if (reloader) return reloader.reload(trigger);
    const message =
      'SIGHUP changes nothing, since there is no config file to reload. Name one with --config or CONFIG_FILE.';
    log({ level: 'warn', source: 'reload', message });
  };
  // It is never removed: the signal would then end the process in the middle of its last commit.
  process.on('SIGHUP', () => reload('signal'));
  if (path !== undefined) own({ close: watchConfig(path, version, clock, () => reload('file')) });
}
