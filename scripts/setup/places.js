const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROOT = path.resolve(__dirname, '..', '..');

/** Outside the checkout, so that a fresh clone or a deleted node_modules costs no second compile or download. */
const CACHE = path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'kafkaaggregator');

/** Other names under which a system installs a program. */
const ALIASES = { chromium: ['chromium-browser', 'google-chrome'] };

/** Other programs whose package may hold a program too. */
const COMES_WITH = { promtool: ['prometheus'], postgres: ['initdb'], psql: ['initdb'] };

/** Debian keeps PostgreSQL's server off PATH, in a folder for each version. */
function postgresFolders() {
  const parent = '/usr/lib/postgresql';
  return fs.existsSync(parent) ? fs.readdirSync(parent).map((version) => path.join(parent, version, 'bin')) : [];
}

function isExecutable(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Where set-up puts the package that holds a program. */
function toolPrefix(name) {
  return path.join(CACHE, 'tools', name);
}

/** The program's path: from PATH, or else from the cache. Undefined if it is in neither. */
function findProgram(name) {
  const onPath = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const prefixes = [name, ...(COMES_WITH[name] ?? [])].map(toolPrefix);
  const cached = prefixes.flatMap((prefix) => [path.join(prefix, 'bin'), path.join(prefix, 'usr', 'bin')]);
  return [name, ...(ALIASES[name] ?? [])]
    .flatMap((each) => [...onPath, ...cached, ...postgresFolders()].map((folder) => path.resolve(folder, each)))
    .find(isExecutable);
}

module.exports = { CACHE, ROOT, findProgram, toolPrefix };
