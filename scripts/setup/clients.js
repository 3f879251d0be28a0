// The real producers and consumers of the tests.
const fs = require('node:fs');
const path = require('node:path');
const { ensureMavenTarget } = require('./maven');
const { CACHE } = require('./places');
const { run, say } = require('./shell');

const ENVIRONMENT = path.join(CACHE, 'python');
/** The arguments of each `pip install`. ClickHouse's engine needs none of the data frame libraries that it lists. */
const INSTALLS = [
  ['--no-deps', 'chdb-core==26.9.0'],
  ['confluent-kafka[avro,protobuf,json]==2.16.1', 'grpcio-tools==1.85.1'],
];

/** Gives the Python of a virtual environment with ClickHouse and Confluent's serializers. */
function ensurePythonClients() {
  const python = path.join(ENVIRONMENT, 'bin', 'python');
  // A virtual environment can't be moved into place, so its last file says that it is whole.
  const stamp = path.join(ENVIRONMENT, 'installed.json');
  const wanted = JSON.stringify(INSTALLS);
  if (fs.existsSync(python) && fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === wanted) return python;
  say(`Installing ClickHouse and Confluent's Python client into ${ENVIRONMENT}`);
  run('python3', ['-m', 'venv', '--clear', ENVIRONMENT], {}, 'Python could not make a virtual environment.');
  for (const args of INSTALLS) {
    run(python, ['-m', 'pip', 'install', '-q', ...args], {}, 'pip failed. Check that it reaches PyPI, or a mirror.');
  }
  fs.writeFileSync(stamp, wanted);
  return python;
}

/** Gives the class path of Java's Avro. */
function ensureJavaAvro() {
  const args = ['dependency:copy-dependencies'];
  return path.join(
    ensureMavenTarget({ title: "Java's Avro", project: 'avro', version: '1.12.2', args }),
    'dependency',
    '*',
  );
}

module.exports = { ensureJavaAvro, ensurePythonClients };
