import { findProgram } from './setup/places';

const NEIGHBOURS = ['telegraf', 'initdb', 'postgres', 'psql', 'kube-apiserver', 'kubectl', 'etcd'] as const;

export type ToolName = 'helm' | 'prometheus' | 'promtool' | 'chromium' | 'docker-compose' | (typeof NEIGHBOURS)[number];

/** The full path of a program that tests need: from PATH, or else where set-up installed it. */
export function toolPath(name: ToolName): string {
  const found = findProgram(name);
  const flag = NEIGHBOURS.some((each) => each === name) ? '--neighbours' : '--tests';
  if (found === undefined) throw new Error(`${name} is not installed. Run: npm run setup -- ${flag}`);
  return found;
}
