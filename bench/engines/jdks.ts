import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { javaCommand } from '../../test/support/kafka-jars';

export interface Jdk {
  readonly home: string;
  readonly version: string;
}

function jdkAt(home: string): Jdk[] {
  const release = join(home, 'release');
  if (!existsSync(release) || !existsSync(join(home, 'bin', 'java'))) return [];
  const version = /^JAVA_VERSION="(.+)"/m.exec(readFileSync(release, 'utf8'))?.[1];
  return version === undefined ? [] : [{ home, version }];
}

let found: Jdk[] | undefined;

/** The default JDK and then, if one is installed beside it, the newest. */
export function jdks(): readonly Jdk[] {
  if (found) return found;
  const { stderr } = spawnSync(javaCommand(), ['-XshowSettings:properties', '-version'], { encoding: 'utf8' });
  const [own] = jdkAt(/java\.home = (.+)/.exec(stderr ?? '')?.[1] ?? '');
  if (!own) throw new Error('No JDK was found. Install one of version 17 or later, or set JAVA_HOME.');
  const folder = dirname(own.home);
  const newer = readdirSync(folder)
    .flatMap((name) => jdkAt(join(folder, name)))
    .filter(({ version }) => parseInt(version) > parseInt(own.version))
    .sort((one, other) => parseInt(one.version) - parseInt(other.version));
  return (found = [own, ...newer.slice(-1)]);
}

export function jdkOf(version: string | undefined): Jdk {
  return jdks().find((jdk) => jdk.version === version) ?? jdks()[0];
}
