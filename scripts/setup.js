// Installs and builds, and does only what is missing. Plain JavaScript, since it runs before anything is installed.
const { build } = require('./build');
const { ensureAddon, findClient } = require('./setup/addon');
const { ensureDependencies } = require('./setup/dependencies');
const { ensureNeighbours } = require('./setup/neighbours');
const { SetupError, runMain } = require('./setup/shell');
const { ensureJava, ensureTestTools } = require('./setup/test-tools');
const { engines } = require('../package.json');

const EXTRAS = new Map([
  ['--java', ensureJava],
  ['--tests', ensureTestTools],
  ['--neighbours', ensureNeighbours],
]);

const USAGE = `Usage: npm run setup -- [--java] [--tests] [--neighbours]

  --java        also Java and Maven, for a real Kafka
  --tests       also everything else that npm test needs
  --neighbours  also Telegraf, PostgreSQL and Kubernetes' API server, for npm run test:neighbours`;

function checkPlatform() {
  const least = engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(least, 'en', { numeric: true }) < 0) {
    throw new SetupError(`kafkaaggregator needs Node ${least} or later, and this is Node ${process.versions.node}.`);
  }
  if (process.platform === 'win32') throw new SetupError('Set-up needs Linux or macOS. On Windows, run it in WSL.');
}

runMain(() => {
  const flags = process.argv.slice(2);
  if (flags.includes('--help')) return console.log(USAGE);
  if (!flags.every((flag) => EXTRAS.has(flag))) throw new SetupError(USAGE);
  checkPlatform();
  ensureDependencies();
  ensureAddon(findClient(), { mayInstall: true });
  if (!build()) throw new SetupError('The build failed. Fix the errors above, then try again.');
  for (const flag of flags) EXTRAS.get(flag)();
});
