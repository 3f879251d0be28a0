import { join } from 'node:path';
import { stringify } from 'yaml';
import { CHART, type Manifest, Release } from '../support/chart';
import { Kubernetes } from '../support/kubernetes';
import { freePort, LOOPBACK } from '../support/processes';
import { ProductProcess } from '../support/product-process';
import { type Rig, withRig } from '../support/rig';
import { scratchFolder } from '../support/settings';

const folder = scratchFolder();
const cluster = new Kubernetes();
beforeAll(() => cluster.start());
afterAll(() => cluster.stop());

const KINDS = 'deployments,configmaps,services,poddisruptionbudgets,networkpolicies,horizontalpodautoscalers';

/** A namespace that enforces the restricted standard, with one release called `site`. */
class Site {
  constructor(private readonly rig: Rig) {}

  async create() {
    const { prefix, internalRegistry } = this.rig;
    const labels = Object.fromEntries(
      ['enforce', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'restricted']),
    );
    await this.add({ kind: 'Namespace', metadata: { name: prefix, labels } });
    await this.add({ kind: 'ServiceAccount', metadata: { name: 'default' } });
    await this.add({ kind: 'Secret', metadata: { name: 'registry' }, stringData: { url: internalRegistry.url } });
    return this;
  }

  add(object: object, ...words: string[]) {
    const input = JSON.stringify({ apiVersion: 'v1', ...object });
    return cluster.run('kubectl', ['create', '--namespace', this.rig.prefix, '--filename', '-', ...words], input);
  }

  /** Gives what the API server then has. Its pods must be admitted, and no object may draw a warning. */
  async helm(command: string, ...words: string[]) {
    const { stderr } = await cluster.run('helm', [command, 'site', ...words, '--namespace', this.rig.prefix]);
    expect(stderr).not.toMatch(/warning|violate/i);
    const items = await this.get<Manifest>(KINDS);
    for (const { spec } of items.filter(({ kind }) => kind === 'Deployment')) {
      await this.add({ kind: 'Pod', metadata: { name: 'pod' }, spec: spec.template.spec }, '--dry-run=server');
    }
    return new Release(items);
  }

  /** Does the kubelet's part for the stored Deployment. */
  async mount(release: Release) {
    const stored = (await this.get<Manifest>('secrets')).find(({ metadata }) => metadata.name === 'registry');
    const url = Buffer.from(stored?.data.url ?? '', 'base64').toString();
    return release.mount(join(folder.path, this.rig.prefix), { registry: { url } });
  }

  async startWorker(release: Release) {
    const worker = new ProductProcess(release.worker.args, await this.mount(release));
    this.rig.processes.push(worker);
    await worker.untilReady();
    return worker;
  }

  private async get<T>(kinds: string) {
    const { stdout } = await cluster.run('kubectl', ['get', kinds, '--namespace', this.rig.prefix, '--output', 'json']);
    return (JSON.parse(stdout) as { items: T[] }).items;
  }
}

const settingsOf = (rig: Rig) => ({
  broker: rig.kafka.bootstrap,
  registry_url: rig.sourceRegistry.url,
  group_id: rig.groupId,
  shards: 4,
  idle_timeout: '10m',
});

const valuesOf = async (env = {}) => ({
  env: { ...env, http_host: LOOPBACK, http_port: await freePort() },
  secrets: { internal_registry_url: { name: 'registry', key: 'url' } },
  podDisruptionBudget: { enabled: true },
  networkPolicy: { enabled: true },
  autoscaling: { enabled: true },
  example: { enabled: true },
});

test.each(['1.0.0', '1.2.0'])('a release of the chart %s is upgraded with its values, and rolled back', (version) =>
  withRig(async (rig) => {
    const released = join(__dirname, `../fixtures/charts/kafkaaggregator-${version}.tgz`);
    const source = await rig.topic('wind');
    const site = await new Site(rig).create();
    const rules = [{ topic_regex: `^${rig.prefix}-in-`, window_size: 2 }];
    const values = folder.write(stringify({ ...(await valuesOf(settingsOf(rig))), rules }));
    // Many sites start from a copy of the whole values.yaml.
    const defaults = folder.write((await cluster.run('helm', ['show', 'values', released])).stdout);
    let second = 0;
    const aggregate = async (release: Release) => {
      const worker = await site.startWorker(release);
      await source.fill(second, (second += 7));
      await rig.expectClosedRows(source, { sizeMs: 2000 });
      await worker.stop();
    };

    const installed = await site.helm('install', released, '--values', values);
    await aggregate(installed);
    const reused = await site.helm('upgrade', CHART, '--reuse-values');
    const upgraded = await site.helm('upgrade', CHART, '--values', defaults, '--values', values);
    expect(reused.worker.env).toEqual(upgraded.worker.env);
    await aggregate(upgraded);
    const rolledBack = await site.helm('rollback', '1');
    expect(rolledBack.workerPod).toEqual(installed.workerPod);
    await aggregate(rolledBack);
  })(),
);

test(
  'a change of the rules in a config file, and its rollback, reach a running worker and leave its pod alone',
  withRig(async (rig) => {
    const source = await rig.topic('wind');
    const site = await new Site(rig).create();
    const values = folder.write(stringify(await valuesOf()));
    const withConfig = (changes: object) => {
      const rule = {
        topic_regex: `^${rig.prefix}-in-[a-z]+$`,
        topic_rename_format: '{source_topic_name}-{window_size}s',
      };
      const file = folder.write(stringify({ ...settingsOf(rig), ...rule, window_size: 2, ...changes }));
      return [CHART, '--values', values, '--set-file', `config=${file}`];
    };
    const installed = await site.helm('install', ...withConfig({}));
    const worker = await site.startWorker(installed);
    await source.fill(0, 7);
    await rig.expectClosedRows(source, { sizeMs: 2000, output: `${source.name}-2s` });
    const reloadFrom = async (release: Release, count: number) => {
      expect(release.workerPod).toEqual(installed.workerPod);
      await site.mount(release);
      await worker.until(
        () =>
          worker.logRecords().filter(({ occasion, report }) => occasion === 'reload' && report === 'checkpoint')
            .length === count,
        'the reload',
      );
    };

    await expect(site.helm('upgrade', ...withConfig({ operations: ['avg'] }))).rejects.toThrow('"avg" is wrong');
    await reloadFrom(await site.helm('upgrade', ...withConfig({ window_size: [2, 10] })), 1);
    await source.fill(7, 13);
    await rig.expectClosedRows(source, { sizeMs: 10_000, output: `${source.name}-10s` });
    await reloadFrom(await site.helm('rollback', '1'), 2);
    await source.fill(13, 25);
    await rig.expectClosedRows(source, { sizeMs: 2000, output: `${source.name}-2s` });

    const restarted = await site.helm('upgrade', ...withConfig({ log_level: 'debug' }));
    expect(restarted.workerPod).not.toEqual(installed.workerPod);
    // The namespace does refuse a pod that breaks the standard.
    await expect(site.helm('upgrade', ...withConfig({}), '--set', 'securityContext=null')).rejects.toThrow(/violate/);
  }),
);
