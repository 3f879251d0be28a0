import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings, SettingsError, type SettingsSources } from '../../src/settings/load';
import { definitionOf, type Key } from '../../src/settings/schema';
import type { Settings } from '../../src/settings/settings';

/** A folder that lasts as long as the test file. */
export function scratchFolder(): { path: string; write(content: string | Buffer, name?: string): string } {
  const path = mkdtempSync(join(tmpdir(), 'kafkaaggregator-settings-'));
  let count = 0;
  afterAll(() => rmSync(path, { recursive: true, force: true }));
  return {
    path,
    write(content, name = `file-${count++}`) {
      writeFileSync(join(path, name), content);
      return join(path, name);
    },
  };
}

/** Fails if the settings are accepted. */
export function faultsOf(sources: SettingsSources): readonly string[] {
  try {
    loadSettings(sources);
  } catch (error) {
    if (error instanceof SettingsError) return error.faults;
    throw error;
  }
  throw new Error('The settings were accepted.');
}

/** For comparing settings that were given in different ways. */
export function withoutOrigins(settings: Settings) {
  return {
    ...settings,
    given: undefined,
    loading: undefined,
    rules: settings.rules.map((rule) => ({ ...rule, effectiveSettings: undefined })),
  };
}

export function parses(key: Key, text: string): boolean {
  try {
    definitionOf(key).format.parse(text);
    return true;
  } catch {
    return false;
  }
}
