// The real schema registry of the tests.
const path = require('node:path');
const { ensureMavenTarget } = require('./maven');

/** Gives the path of the jar to run. Maven builds it into the cache the first time. */
function ensureApicurio() {
  const args = ['--global-settings', 'settings.xml', 'package'];
  const folder = ensureMavenTarget({ title: 'Apicurio Registry', project: 'apicurio', version: '2.3.1', args });
  return path.join(folder, 'test-registry-1-runner.jar');
}

module.exports = { ensureApicurio };
