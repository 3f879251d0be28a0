import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtempSync, openSync, closeSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolPath } from '../../scripts/tools';
import { endProcess, freePort, isRunning, LOOPBACK, tieToThisProcess } from './processes';
import { until } from './until';

/** A real API server and its etcd, on loopback. There are no controllers and no nodes, so no pod runs. */
export class Kubernetes {
  private readonly folder = mkdtempSync(join(tmpdir(), 'kafkaaggregator-kubernetes-'));
  private readonly servers = new Map<string, ChildProcess>();

  async start(): Promise<void> {
    const [clientPort, peerPort, apiPort] = [await freePort(), await freePort(), await freePort()];
    const [clientUrl, peerUrl] = [clientPort, peerPort].map((port) => `http://${LOOPBACK}:${port}`);
    this.serve('etcd', {
      'data-dir': join(this.folder, 'etcd'),
      'listen-client-urls': clientUrl,
      'advertise-client-urls': clientUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    });
    const token = randomBytes(16).toString('hex');
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const keyFile = this.file('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }).toString());
    this.serve('kube-apiserver', {
      'etcd-servers': clientUrl,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      // It refuses a loopback address otherwise.
      'endpoint-reconciler-type': 'none',
      'secure-port': apiPort,
      'cert-dir': this.folder,
      'token-auth-file': this.file('tokens.csv', `${token},admin,admin,system:masters\n`),
      'authorization-mode': 'RBAC',
      'service-account-key-file': keyFile,
      'service-account-signing-key-file': keyFile,
      'service-account-issuer': `https://${LOOPBACK}`,
      'service-cluster-ip-range': '10.0.0.0/24',
    });
    const cluster = {
      server: `https://${LOOPBACK}:${apiPort}`,
      'certificate-authority': join(this.folder, 'apiserver.crt'),
    };
    const config = {
      ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'test' },
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    };
    this.file('kubeconfig', JSON.stringify(config));
    await until(() => this.isReady(), 'the API server');
  }

  /** Gives what it printed, and rejects with that if it fails. It knows of no cluster but this one. */
  run(tool: 'helm' | 'kubectl', words: readonly string[], input = ''): Promise<{ stdout: string; stderr: string }> {
    const env = { PATH: process.env.PATH, HOME: this.folder, KUBECONFIG: join(this.folder, 'kubeconfig') };
    return new Promise((resolve, reject) => {
      const child = execFile(toolPath(tool), words, { env, maxBuffer: 1 << 26 }, (error, stdout, stderr) =>
        error ? reject(new Error(`${tool} ${words.join(' ')}: ${stdout}${stderr}`)) : resolve({ stdout, stderr }),
      );
      child.stdin?.on('error', () => undefined).end(input);
    });
  }

  file(name: string, text: string): string {
    writeFileSync(join(this.folder, name), text, { mode: 0o600 });
    return join(this.folder, name);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.servers.values()].map((server) => endProcess(server, 'SIGKILL')));
    rmSync(this.folder, { recursive: true, force: true });
  }

  private serve(tool: 'etcd' | 'kube-apiserver', flags: Record<string, string | number>): void {
    const log = openSync(join(this.folder, `${tool}.log`), 'w');
    const words = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const server = spawn(toolPath(tool), words, { env: {}, stdio: ['ignore', log, log] });
    closeSync(log);
    tieToThisProcess(server, this.folder);
    this.servers.set(tool, server);
  }

  private isReady(): Promise<boolean> {
    for (const [tool, server] of this.servers) {
      if (!isRunning(server))
        throw new Error(`${tool} ended: ${readFileSync(join(this.folder, `${tool}.log`), 'utf8').slice(-2000)}`);
    }
    return this.run('kubectl', ['get', '--raw', '/readyz']).then(
      () => true,
      () => false,
    );
  }
}
