// Compiles src to dist. Plain JavaScript, since it also runs where npm installs the package from git.
const { spawnSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { ROOT } = require('./setup/places');

const SOURCE = path.join(ROOT, 'src');
const DIST = path.join(ROOT, 'dist');
const PAGE = path.join('observe', 'page');
const MAIN = path.join(DIST, 'cli', 'main.js');
const TSC = path.join(ROOT, 'node_modules', 'typescript', 'bin', 'tsc');
const NO_COMPILER = `TypeScript is not installed. In a clone, run: npm run setup
npm leaves it out when it installs globally from git. Instead, run: npm install --global "./$(npm pack --silent URL)"`;
/** Inside dist, so that it goes when dist is deleted. */
const STATE = '.build';
/** A switch over literals becomes a jump table. */
const INLINE_ENUMS = ['--isolatedModules', 'false'];
const STAMP = path.join(DIST, STATE, 'stamp');

/** Paths relative to the folder, sorted. */
function filesIn(folder) {
  if (!fs.existsSync(folder)) return [];
  const isFile = (name) => fs.statSync(path.join(folder, name), { throwIfNoEntry: false })?.isFile();
  return fs.readdirSync(folder, { recursive: true }).filter(isFile).sort();
}

function outputsInDist() {
  return filesIn(DIST).filter((name) => path.dirname(name) !== STATE);
}

function digestOf(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(`${path.relative(ROOT, file)}\0`).update(fs.readFileSync(file));
  return hash.digest('hex');
}

function digestOfDist() {
  return digestOf(outputsInDist().map((name) => path.join(DIST, name)));
}

/** Gives whether it found no errors. It emits either way. */
function compile(project, stateName, ...flags) {
  const incremental = ['--incremental', '--tsBuildInfoFile', path.join(DIST, STATE, stateName)];
  return spawnSync(process.execPath, [TSC, '-p', project, ...incremental, ...flags], { stdio: 'inherit' }).status === 0;
}

/**
 * The compiler first sets every export to undefined. V8 then takes each for a variable, and loads it at every use on the
 * hot path.
 */
function keepExportsConstant(file) {
  const text = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
  const changed = text.replace(/^(?:exports\.\w+ = )+void 0;$/gm, '');
  if (changed !== text) fs.writeFileSync(file, changed);
}

function compileAll(sources) {
  const assets = sources.filter((name) => name.startsWith(PAGE + path.sep) && /\.(html|css|svg)$/.test(name));
  const modules = sources.filter((name) => /(?<!\.d)\.ts$/.test(name)).map((name) => name.replace(/ts$/, 'js'));
  const pageProject = path.join(SOURCE, PAGE, 'tsconfig.json');
  const results = [compile(path.join(ROOT, 'tsconfig.json'), 'source', ...INLINE_ENUMS)];
  if (fs.existsSync(pageProject)) results.push(compile(pageProject, 'page', '--rootDir', SOURCE, '--outDir', DIST));
  for (const name of modules) keepExportsConstant(path.join(DIST, name));
  for (const name of assets) fs.cpSync(path.join(SOURCE, name), path.join(DIST, name));
  const wanted = new Set([...modules, ...assets]);
  for (const name of outputsInDist()) if (!wanted.has(name)) fs.rmSync(path.join(DIST, name));
  return results.every(Boolean);
}

/** Gives whether it succeeded. Does nothing if neither the sources nor dist changed since the last good build. */
function build() {
  if (!fs.existsSync(TSC)) {
    console.error(NO_COMPILER);
    return false;
  }
  const sources = filesIn(SOURCE);
  const settings = ['tsconfig.json', 'package-lock.json', 'scripts/build.js'].map((name) => path.join(ROOT, name));
  const inputs = digestOf([...settings.filter(fs.existsSync), ...sources.map((name) => path.join(SOURCE, name))]);
  const [builtInputs, builtOutputs] = fs.existsSync(STAMP) ? fs.readFileSync(STAMP, 'utf8').split(' ') : [];
  const isDistIntact = builtOutputs === digestOfDist();
  let isGood = isDistIntact && builtInputs === inputs;
  if (!isGood) {
    console.error('Building dist');
    // The compiler's own state doesn't notice an output that was deleted or edited.
    if (!isDistIntact) fs.rmSync(path.join(DIST, STATE), { recursive: true, force: true });
    fs.mkdirSync(path.join(DIST, STATE), { recursive: true });
    isGood = compileAll(sources);
    fs.writeFileSync(STAMP, `${isGood ? inputs : 'failed'} ${digestOfDist()}`);
  }
  if (fs.existsSync(MAIN)) fs.chmodSync(MAIN, 0o755);
  return isGood;
}

module.exports = { build };
if (require.main === module) process.exitCode = build() ? 0 : 1;
