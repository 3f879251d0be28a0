const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('./places');
const { run, say, withScratch } = require('./shell');

/**
 * Gives the folder in the cache that holds the `target` of the Maven project in `scripts/setup/<project>`. Change
 * `version` whenever the project changes, so that it is built again.
 */
function ensureMavenTarget({ title, project, version, args }) {
  const folder = path.join(CACHE, `${project}-${version}`);
  if (fs.existsSync(folder)) return folder;
  say(`Building ${title} with Maven into ${folder}`);
  withScratch(CACHE, (cwd) => {
    fs.cpSync(path.join(__dirname, project), cwd, { recursive: true });
    const advice = `Maven could not build ${title}. Check that it reaches Maven Central, or a mirror named in ~/.m2/settings.xml.`;
    run('mvn', ['-B', '-q', ...args], { cwd }, advice);
    try {
      fs.renameSync(path.join(cwd, 'target'), folder);
    } catch (error) {
      // The folder is whole or absent, so losing the race to another process is as good as winning.
      if (!fs.existsSync(folder)) throw error;
    }
  });
  return folder;
}

module.exports = { ensureMavenTarget };
