import type { WorkerView } from '../../pipeline/status/views';
import type { PlannedOutput } from '../../plan/effective-settings';
import type { OutputSettings, Reload } from './api';
import { isoTime } from './json-values';

export function effectiveSettingsOf(outputs: readonly PlannedOutput[]): OutputSettings[] {
  return outputs.map(({ outputTopic, effectiveSettings = [] }) => ({
    output: outputTopic,
    settings: effectiveSettings,
  }));
}

export function reloadOf({ lastReload }: WorkerView): Reload | null {
  if (!lastReload) return null;
  const { file, trigger, atMs, errors, loadedAtMs, topics, restartNeeded } = lastReload;
  return {
    file,
    trigger,
    time: isoTime(atMs),
    success: errors.length === 0,
    errors,
    loaded: isoTime(loadedAtMs),
    topics,
    restart_needed: restartNeeded,
  };
}
