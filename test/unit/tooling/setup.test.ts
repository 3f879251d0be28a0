import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ROOT } from '../../../scripts/setup/places';

let project: string;
const at = (name: string) => join(project, name);

function write(name: string, text: string, mode = 0o644) {
  fs.mkdirSync(dirname(at(name)), { recursive: true });
  fs.writeFileSync(at(name), text, { mode });
}

function node(args: string[], env = process.env) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: project, env, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

beforeEach(() => {
  project = fs.mkdtempSync(join(tmpdir(), 'kafkaaggregator set-up '));
  fs.cpSync(join(ROOT, 'scripts'), at('scripts'), { recursive: true });
});
afterEach(() => fs.rmSync(project, { recursive: true, force: true }));

test('the build follows the sources, mends dist, and does nothing twice', () => {
  fs.symlinkSync(join(ROOT, 'node_modules'), at('node_modules'));
  const compilerOptions = { rootDir: 'src', outDir: 'dist', types: [], lib: ['es5'], skipLibCheck: true };
  write('tsconfig.json', JSON.stringify({ compilerOptions, include: ['src'] }));
  write('src/cli/main.ts', 'export const a = 1;');
  write('src/gone.ts', 'export const b = 1;');
  write('src/observe/page/index.html', '<p>');
  const build = () => node(['scripts/build.js']);
  const isBuilt = (name: string) => fs.existsSync(at(`dist/${name}`));

  expect(build()).toEqual({ status: 0, output: 'Building dist\n' });
  expect(['gone.js', 'observe/page/index.html'].map(isBuilt)).toEqual([true, true]);
  expect(build()).toEqual({ status: 0, output: '' });

  fs.rmSync(at('src/gone.ts'));
  fs.rmSync(at('dist/cli/main.js'));
  expect(build().status).toBe(0);
  expect(isBuilt('gone.js')).toBe(false);
  expect(fs.statSync(at('dist/cli/main.js')).mode & 0o111).toBe(0o111);

  write('src/cli/main.ts', 'export const a: string = 1;');
  for (let run = 0; run < 2; run++) expect(build()).toEqual({ status: 1, output: expect.stringContaining('TS2322') });
});

describe('on a machine with nothing on PATH', () => {
  const bare = () => ({ PATH: at('bin'), XDG_CACHE_HOME: at('cache') });

  test("one message names every test tool that can't be installed", () => {
    const script = "require('./scripts/setup/shell').runMain(require('./scripts/setup/test-tools').ensureTestTools)";
    const { status, output } = node(['-e', script], bare());
    expect(status).toBe(1);
    expect(output).toMatch(/install .*jdk.* maven openssl chromium python3-venv\n/);
    expect(output).toMatch(/install prometheus\n/);
    expect(output).toMatch(/micromamba create .* kubernetes-helm\n[^]*micromamba create .* docker-compose\n/);
  });

  describe('where no prebuilt addon can be fetched', () => {
    const CLIENT = 'node_modules/@confluentinc/kafka-javascript';
    const ADDON = 'Release/confluent-kafka-javascript.node';

    beforeEach(() => {
      write(`${CLIENT}/package.json`, '{"version": "9.9.9"}');
      write(`${CLIENT}/build/${ADDON}`, 'cut short');
      write('node_modules/@mapbox/node-pre-gyp/package.json', '{}');
      write('node_modules/@mapbox/node-pre-gyp/bin/node-pre-gyp', 'process.exit(1)');
    });

    test('it names the packages that compiling needs', () => {
      const { status, output } = node(['scripts/install-addon.js'], bare());
      expect(status).toBe(1);
      expect(output).toMatch(/Missing: make, python3, c\+\+, .*zstd\.h[^]* install make python3 .*zstd/);
    });

    test('a broken addon is replaced from the cache', () => {
      const cached = `cache/kafkaaggregator/addon/9.9.9-abi${process.versions.modules}-${process.platform}-${process.arch}`;
      fs.mkdirSync(at(`${cached}/deps`), { recursive: true });
      const filter = (file: string) => !/\.a$|obj\.target$/.test(file);
      fs.cpSync(join(ROOT, CLIENT, 'build'), at(cached), { recursive: true, dereference: true, filter });
      expect(node(['scripts/install-addon.js'], bare())).toEqual({ status: 0, output: '' });
      expect(node(['-p', `require('./${CLIENT}/build/${ADDON}').features()`]).output).toContain('zstd');
    });
  });
});
