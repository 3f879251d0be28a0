// The programs of `npm run test:neighbours`. One that is on PATH already is used as it is.
const fs = require('node:fs');
const path = require('node:path');
const { findProgram, toolPrefix } = require('./places');
const { run, say, withScratch } = require('./shell');
const { meetNeeds, program } = require('./system-packages');
const { ensureFromConda, ensureJava } = require('./test-tools');

const TELEGRAF = 'github.com/influxdata/telegraf/cmd/telegraf@v1.37.2';
const TELEGRAF_PLUGINS = [
  'inputs.kafka_consumer',
  'parsers.avro',
  'parsers.json',
  'outputs.file',
  'outputs.postgresql',
  'serializers.influx',
];
const CONDA_PACKAGES = {
  helm: 'kubernetes-helm',
  'kube-apiserver': 'kubernetes-server',
  kubectl: 'kubernetes-client',
  etcd: 'etcd',
};

/** Neither Debian nor conda-forge has it. With few plugins and no optimisation it builds in about two minutes. */
function ensureTelegraf() {
  if (findProgram('telegraf')) return;
  ensureFromConda('go', 'go-nocgo');
  const prefix = toolPrefix('telegraf');
  say(`Building Telegraf with Go into ${prefix}`);
  withScratch(prefix, (scratch) => {
    const args = ['install', '-gcflags=all=-N -l', '-tags', ['custom', ...TELEGRAF_PLUGINS].join(), TELEGRAF];
    const env = { ...process.env, GOBIN: scratch, CGO_ENABLED: '0' };
    run(findProgram('go'), args, { cwd: scratch, env }, 'Go could not build Telegraf. Put a release of it on PATH.');
    fs.mkdirSync(path.join(prefix, 'bin'), { recursive: true });
    fs.renameSync(path.join(scratch, 'telegraf'), path.join(prefix, 'bin', 'telegraf'));
  });
}

/** PostgreSQL won't run as root, and the user that it then runs as can't read root's cache. */
function ensurePostgres() {
  if (process.getuid() !== 0) return ensureFromConda('initdb', 'postgresql');
  meetNeeds([program('initdb', { apt: 'postgresql', dnf: 'postgresql-server', brew: 'postgresql' })], {
    mayInstall: true,
  });
}

function ensureNeighbours() {
  ensureJava();
  meetNeeds([program('openssl')], { mayInstall: true });
  for (const [name, condaPackage] of Object.entries(CONDA_PACKAGES)) ensureFromConda(name, condaPackage);
  ensurePostgres();
  ensureTelegraf();
}

module.exports = { ensureNeighbours };
