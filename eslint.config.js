const { builtinModules } = require('node:module');
const js = require('@eslint/js');
const { defineConfig } = require('eslint/config');
const typescript = require('typescript-eslint');

/** Imports point inward. `uses` may be imported outright, `types` only with `import type`. */
const LAYERS = {
  core: { uses: [], isPure: true },
  formats: { uses: ['core'], isPure: true },
  plan: { uses: ['core', 'formats'], isPure: true },
  ports: { uses: ['core', 'formats'] },
  storage: { uses: ['core', 'plan', 'ports'] },
  pipeline: { uses: ['core', 'formats', 'plan', 'ports', 'storage'] },
  settings: { uses: ['core', 'plan'] },
  services: { uses: ['core', 'formats', 'plan', 'ports', 'storage', 'pipeline'], types: ['settings'] },
  adapters: { uses: ['core', 'formats', 'ports', 'storage'], types: ['settings'] },
  observe: { uses: ['core', 'formats', 'plan', 'ports', 'storage', 'pipeline', 'services'], types: ['settings'] },
  example: { uses: ['core', 'formats', 'plan', 'ports'], types: ['settings'] },
  cli: {
    uses: [
      'core',
      'formats',
      'plan',
      'ports',
      'storage',
      'pipeline',
      'settings',
      'services',
      'adapters',
      'observe',
      'example',
    ],
  },
};

const PURE_NODE_MODULES = ['assert', 'buffer', 'crypto', 'util'];
const IO_NODE_MODULES = builtinModules.filter((name) => !PURE_NODE_MODULES.includes(name));
const IO_PACKAGES = ['@confluentinc/.*', '@kafkajs/.*', '@platformatic/.*', 'pino', 'prom-client'];
const IO_GLOBALS = [
  ...['Promise', 'setTimeout', 'setInterval', 'setImmediate', 'queueMicrotask'],
  ...['console', 'process', 'performance', 'fetch'],
];
const PURITY = 'core, formats and plan are pure: no promises, timers, I/O or logging, and time is an argument.';

const PURITY_RULES = {
  'no-restricted-globals': ['error', ...IO_GLOBALS.map((name) => ({ name, message: PURITY }))],
  'no-restricted-syntax': [
    'error',
    ...[
      ':function[async=true]',
      'ImportExpression',
      'TSTypeReference[typeName.name="Promise"]',
      'MemberExpression[object.name="Date"][property.name="now"]',
      'NewExpression[callee.name="Date"][arguments.length=0]',
    ].map((selector) => ({ selector, message: PURITY })),
  ],
};

function layerConfig([layer, { uses, types = [], isPure = false }]) {
  const allowed = [...uses, ...types.map((name) => `the types of ${name}`)].join(', ') || 'no other layer';
  const patterns = Object.keys(LAYERS)
    .filter((other) => other !== layer && !uses.includes(other))
    .map((other) => ({
      // Cleaning text of secrets is a pure function that every layer which prints must be able to call.
      regex: `^(\\.\\./)+${other}/${types.includes(other) ? '(?!redact$)' : ''}`,
      allowTypeImports: types.includes(other),
      message: `Imports point inward: ${layer} may import ${allowed}.`,
    }));
  patterns.push({ regex: '^(\\.\\./)+(test|scripts|bench)/', message: 'Only src is shipped.' });
  if (isPure) {
    patterns.push({ regex: `^((node:)?(${IO_NODE_MODULES.join('|')})|${IO_PACKAGES.join('|')})$`, message: PURITY });
  }
  return {
    files: [`src/${layer}/**/*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }], ...(isPure && PURITY_RULES) },
  };
}

module.exports = defineConfig(
  { ignores: ['dist/', 'coverage/', '**/target/', '**/.venv/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'no-warning-comments': 'error', 'no-eval': 'error', 'no-new-func': 'error' } },
  {
    files: ['**/*.js'],
    languageOptions: {
      sourceType: 'commonjs',
      globals: { __dirname: 'readonly', console: 'readonly', process: 'readonly' },
    },
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommended],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  { files: ['test/**/*.ts'], rules: { '@typescript-eslint/explicit-function-return-type': 'off' } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
    rules: {
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      'max-lines': ['error', 350],
    },
  },
  Object.entries(LAYERS).map(layerConfig),
);
