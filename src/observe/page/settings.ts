import type { OutputSettings, Reload, Setting, SubscriptionDetail } from '../../services/status/api';
import { choices } from './address.js';
import { html, type Child } from './dom.js';
import { clock, counted, relative } from './format.js';
import { banner, card, choiceButton, note, table, type Column } from './parts.js';

const TRIGGERS = { start: 'at the start', file: 'when it changed', signal: 'on SIGHUP' };

export function reloadBanners(reload: Reload | null, now: string): Child {
  if (!reload) return null;
  const { file, time, errors, loaded, restart_needed: keys } = reload;
  const refusal = html(
    'div',
    { class: 'banner bad' },
    html('strong', {}, `${file} was refused at ${clock(time, now)}.`),
    ` The rules read at ${clock(loaded, now)} stay in force. Correct the file, and it is read again.`,
    html('ul', {}, ...errors.map((error) => html('li', {}, error))),
  );
  return [
    !reload.success && refusal,
    keys.length > 0 &&
      banner(
        'warn',
        'Restart needed.',
        `What ${file} now says of ${keys.join(', ')} takes effect only at the worker's next start.`,
      ),
  ];
}

export function reloadNote(reload: Reload | null, now: string): Element {
  if (!reload) return note('This worker has no config file, so there is nothing to reload.');
  const { file, trigger, time, success, loaded, topics } = reload;
  if (!success)
    return note(
      `This worker refused ${file} ${relative(time, now)}, and keeps the rules read at ${clock(loaded, now)}.`,
    );
  const effect = `: ${counted(topics.changed, 'topic')} changed, ${topics.added} added, ${topics.removed} removed`;
  return note(
    `This worker read ${file} at ${clock(time, now)}, ${TRIGGERS[trigger]}${trigger === 'start' ? '' : effect}.`,
  );
}

/** A value that all outputs share is one row. */
function rowsOf(outputs: readonly OutputSettings[]): (Setting & { readonly outputs: string[] })[] {
  const rows = new Map<string, Setting & { readonly outputs: string[] }>();
  for (const { output, settings } of outputs) {
    for (const setting of settings) {
      const id = JSON.stringify([setting.key, setting.value, setting.origin]);
      if (!rows.get(id)?.outputs.push(output)) rows.set(id, { ...setting, outputs: [output] });
    }
  }
  const keys = [...new Set([...rows.values()].map((row) => row.key))];
  return [...rows.values()].sort((a, b) => keys.indexOf(a.key) - keys.indexOf(b.key));
}

export function settingsCard({
  effective_settings: outputs,
  reload,
  time,
  workers,
  worker,
}: SubscriptionDetail): Element {
  const showsDefaults = choices.settings === 'all';
  const all = rowsOf(outputs);
  const setKeys = new Set(all.filter((row) => row.source !== 'default').map((row) => row.key));
  const rows = all.filter((row) => showsDefaults || setKeys.has(row.key));
  const columns: Column<(typeof rows)[number]>[] = [
    { title: 'Setting', label: '', cell: (row) => html('strong', {}, row.key) },
    { title: 'Value', label: '', style: 'prose', cell: (row) => html('code', {}, row.value) },
    { title: 'From', style: 'wrapped soft', cell: (row) => row.origin },
  ];
  if (outputs.length > 1) {
    columns.push({
      title: 'For',
      style: 'wrapped soft',
      cell: (row) => (row.outputs.length === outputs.length ? 'all outputs' : row.outputs.join(', ')),
    });
  }
  const controls = html(
    'div',
    { class: 'switch' },
    choiceButton('settings', '', 'Those that are set', !showsDefaults),
    choiceButton('settings', 'all', 'With defaults', showsDefaults),
  );
  const isOthers = workers.some((name) => name !== worker.name);
  return card(
    'Settings',
    controls,
    rows.length > 0 ? table('Settings', columns, rows, 'stacked') : note('Every setting has its default.'),
    isOthers && note("These are this worker's settings. The owner's are on its own page."),
    reloadNote(reload, time),
  );
}
