import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { toolPath } from '../../scripts/tools';

export const CHART = join(__dirname, '../../helm/kafkaaggregator');

type Probes = Record<`${'startup' | 'liveness' | 'readiness'}Probe`, { httpGet: { path: string } }>;

export interface Container extends Probes {
  readonly args: string[];
  readonly env: { name: string; value?: string; valueFrom?: { secretKeyRef: { name: string; key: string } } }[];
  readonly resources: object;
  readonly volumeMounts?: { name: string; mountPath: string }[];
}

interface Volume {
  readonly name: string;
  readonly configMap?: { name: string };
  readonly projected?: { sources: { secret: { name: string; items: { key: string; path: string }[] } }[] };
}

export interface Pod {
  readonly metadata: { labels: Record<string, string>; annotations: Record<string, string> };
  readonly spec: { containers: Container[]; initContainers?: Container[]; volumes?: Volume[] };
}

export interface Manifest {
  readonly kind: string;
  readonly metadata: { name: string; labels: Record<string, string> };
  readonly spec: { template: Pod } & Record<string, unknown>;
  readonly data: Record<string, string>;
}

/** The data of the namespace's Secrets, by name and key. */
type Secrets = Readonly<Record<string, Record<string, string>>>;

/** Throws what Helm printed, if it fails. */
export function helm(words: readonly string[], values: object): string {
  const options = { input: JSON.stringify(values), encoding: 'utf8' } as const;
  const { status, stdout, stderr } = spawnSync(toolPath('helm'), [...words, CHART, '--values', '-'], options);
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

/** A rendered release. */
export class Release {
  readonly manifests: Manifest[];

  /** `words` are further arguments for Helm. A list in place of the values is the objects that a cluster has. */
  constructor(values: object = {}, words: readonly string[] = []) {
    this.manifests = Array.isArray(values)
      ? values
      : parseAllDocuments(helm(['template', 'site', ...words], values)).map((each) => each.toJS() as Manifest);
  }

  find(kind: string, component = 'worker'): Manifest {
    const found = this.manifests.find(
      (each) => each.kind === kind && each.metadata.labels['app.kubernetes.io/component'] === component,
    );
    if (!found) throw new Error(`The release has no ${kind} of the ${component}.`);
    return found;
  }

  get workerPod(): Pod {
    return this.find('Deployment').spec.template;
  }

  get worker(): Container {
    return this.workerPod.spec.containers[0];
  }

  /** Does the kubelet's part: writes the container's volumes under `root`, and gives its environment. */
  mount(
    root: string,
    secrets: Secrets = {},
    pod = this.workerPod,
    container = pod.spec.containers[0],
  ): Record<string, string> {
    const mounts = container.volumeMounts ?? [];
    for (const { name, mountPath } of mounts) {
      const volume = pod.spec.volumes?.find((each) => each.name === name);
      if (!volume) throw new Error(`The pod has no volume ${name}.`);
      for (const [file, text] of this.filesOf(volume, secrets)) {
        mkdirSync(dirname(join(root, mountPath, file)), { recursive: true });
        writeFileSync(join(root, mountPath, file), text);
      }
    }
    return Object.fromEntries(
      container.env.map(({ name, value = '', valueFrom }) => {
        if (valueFrom) return [name, secrets[valueFrom.secretKeyRef.name][valueFrom.secretKeyRef.key]];
        const isMounted = mounts.some(({ mountPath }) => value.startsWith(`${mountPath}/`));
        return [name, isMounted ? join(root, value) : value.replace(/\$\$/g, () => '$')];
      }),
    );
  }

  private filesOf({ configMap, projected }: Volume, secrets: Secrets): [string, string][] {
    const map = this.manifests.find((each) => each.kind === 'ConfigMap' && each.metadata.name === configMap?.name);
    if (map) return Object.entries(map.data);
    return (projected?.sources ?? []).flatMap(({ secret }) =>
      secret.items.map(({ key, path }): [string, string] => [path, secrets[secret.name][key]]),
    );
  }
}
