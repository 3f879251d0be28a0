import type { Config } from 'jest';

const typescript: Config = {
  testEnvironment: 'node',
  transform: {
    '\\.ts$': [
      '@swc/jest',
      { jsc: { target: 'es2022', parser: { syntax: 'typescript' }, transform: { useDefineForClassFields: false } } },
    ],
  },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

const withKafka: Config = {
  ...typescript,
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  globalTeardown: '<rootDir>/test/support/global-teardown.ts',
};

const config: Config = {
  testTimeout: 240_000,
  // In band: the Kafka addon loads once a process, and the integration tests share one broker.
  maxWorkers: 1,
  projects: [
    { ...typescript, displayName: 'unit', testMatch: ['<rootDir>/test/unit/**/*.test.ts'] },
    { ...withKafka, displayName: 'integration', testMatch: ['<rootDir>/test/integration/**/*.test.ts'] },
    // Their programs take too long to install for `npm test`.
    { ...withKafka, displayName: 'neighbours', testMatch: ['<rootDir>/test/neighbours/**/*.test.ts'] },
  ],
};

// Node 24 runs this file as it is, as CommonJS, where `export default` is an error.
module.exports = config;
