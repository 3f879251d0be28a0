// The programs that tests need beyond Node. One that is on PATH already is used as it is.
const fs = require('node:fs');
const path = require('node:path');
const { ensureApicurio } = require('./apicurio');
const { ensureJavaAvro, ensurePythonClients } = require('./clients');
const { CACHE, findProgram, toolPrefix } = require('./places');
const { SetupError, attempt, run, say, withScratch } = require('./shell');
const { adviceFor, meetNeeds, program, updateApt } = require('./system-packages');

const LEAST_JAVA = 17;
const CONDA_PACKAGES = { helm: 'kubernetes-helm', 'docker-compose': 'docker-compose' };

function hasJava() {
  const fromHome = process.env.JAVA_HOME && path.join(process.env.JAVA_HOME, 'bin', 'java');
  const { output } = attempt(fromHome && fs.existsSync(fromHome) ? fromHome : 'java', ['-version']);
  return Number(/version "(\d+)/.exec(output)?.[1]) >= LEAST_JAVA;
}

const JAVA = [
  {
    name: `Java ${LEAST_JAVA} or later`,
    isMet: hasJava,
    apt: 'default-jdk-headless',
    dnf: 'java-devel',
    brew: 'openjdk',
  },
  program('mvn', { apt: 'maven', dnf: 'maven', brew: 'maven' }),
];

const PYTHON = {
  name: 'Python 3 with venv',
  isMet: () => attempt('python3', ['-c', 'import venv, ensurepip']).isOk,
  apt: 'python3-venv',
  dnf: 'python3',
  brew: 'python',
};

function ensureFromConda(name, condaPackage) {
  if (findProgram(name)) return;
  const args = ['create', '-y', '-p', toolPrefix(name), '--override-channels', '-c', 'conda-forge', condaPackage];
  const advice =
    `Missing: ${name}. Put it on PATH (macOS: brew install ${name}), or install micromamba, then try again. ` +
    `Set-up would run:\n\n  micromamba ${args.join(' ')}\n`;
  if (!findProgram('micromamba')) throw new SetupError(advice);
  say(`Installing ${name} from conda-forge into ${toolPrefix(name)}`);
  // An interrupted install leaves a folder that micromamba refuses.
  fs.rmSync(toolPrefix(name), { recursive: true, force: true });
  run('micromamba', args, {}, advice);
  if (!findProgram(name)) throw new SetupError(advice);
}

/** Installing Debian's prometheus would start it as a service. Unpacking it doesn't, and needs no rights. */
function unpackFromDebian(name) {
  if (findProgram('apt-get')) {
    say(`Unpacking Debian's ${name} into ${toolPrefix(name)}`);
    updateApt();
    withScratch(path.join(CACHE, 'tools'), (cwd) => {
      // promtool has a package of its own only in newer releases.
      if (![name, 'prometheus'].some((each) => attempt('apt-get', ['download', each], { cwd }).isOk)) return;
      if (!attempt('dpkg-deb', ['--extract', fs.readdirSync(cwd)[0], 'unpacked'], { cwd }).isOk) return;
      fs.rmSync(toolPrefix(name), { recursive: true, force: true });
      fs.renameSync(path.join(cwd, 'unpacked'), toolPrefix(name));
    });
  }
  if (!findProgram(name)) throw new SetupError(adviceFor([program('prometheus')]));
}

/** For the real Kafka that `npm run cluster` and the tests start. */
function ensureJava() {
  meetNeeds(JAVA, { mayInstall: true });
}

/** Tries everything before it fails, so that one message names all that is missing. */
function ensureTestTools() {
  const unlessFound = (name, install) => () => findProgram(name) ?? install();
  const steps = [
    () => meetNeeds([...JAVA, program('openssl'), program('chromium'), PYTHON], { mayInstall: true }),
    ...['prometheus', 'promtool'].map((name) => unlessFound(name, () => unpackFromDebian(name))),
    ...Object.entries(CONDA_PACKAGES).map(
      ([name, conda]) =>
        () =>
          ensureFromConda(name, conda),
    ),
  ];
  const problems = new Set();
  for (const step of steps) {
    try {
      step();
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      problems.add(error.message);
    }
  }
  if (problems.size > 0) throw new SetupError([...problems].join('\n'));
  ensureApicurio();
  ensureJavaAvro();
  ensurePythonClients();
}

module.exports = { ensureFromConda, ensureJava, ensureTestTools };
