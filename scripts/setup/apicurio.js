// The real schema registry of the tests.
const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('./places');
const { run, say, withScratch } = require('./shell');

/** Change the name whenever the Maven project changes, so that it is built again. */
const FOLDER = path.join(CACHE, 'apicurio-2.3.1');
const JAR = 'test-registry-1-runner.jar';

/** Gives the path of the jar to run. Maven builds it into the cache the first time. */
function ensureApicurio() {
  if (fs.existsSync(FOLDER)) return path.join(FOLDER, JAR);
  say(`Building Apicurio Registry with Maven into ${FOLDER}`);
  withScratch(CACHE, (cwd) => {
    fs.cpSync(path.join(__dirname, 'apicurio'), cwd, { recursive: true });
    const advice =
      'Maven could not build Apicurio Registry. Check that it reaches Maven Central, or a mirror named in ~/.m2/settings.xml.';
    run('mvn', ['-B', '-q', '--global-settings', 'settings.xml', 'package'], { cwd }, advice);
    try {
      fs.renameSync(path.join(cwd, 'target'), FOLDER);
    } catch (error) {
      // The folder is whole or absent, so losing the race to another process is as good as winning.
      if (!fs.existsSync(FOLDER)) throw error;
    }
  });
  return path.join(FOLDER, JAR);
}

module.exports = { ensureApicurio };
