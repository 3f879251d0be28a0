import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

test('input past a limit is refused under a small heap', () => {
  const script = join(__dirname, 'over-limits.ts');
  const options = ['--max-old-space-size=128', '--require', 'ts-node/register', script];
  const output = execFileSync(process.execPath, options, { encoding: 'utf8', timeout: 100_000 });
  const [values, depth] = [expect.stringContaining('million values'), expect.stringContaining('64 levels')];
  expect(JSON.parse(output)).toEqual({
    nulls: values,
    blocksOfNulls: values,
    emptyRecords: values,
    doubles: values,
    ints: values,
    recursion: depth,
    string: expect.stringContaining('runs past its end'),
    decimal: expect.stringContaining('1024 bytes'),
    large: expect.stringContaining('16 MiB'),
    jsonArrays: depth,
    jsonObjects: depth,
    jsonValues: values,
    jsonKeys: values,
    protoNesting: depth,
    protoGroups: depth,
    protoInts: values,
    protoSamples: expect.stringMatching(/million/),
    avroSamples: values,
    copiedArray: values,
    copiedText: values,
    labels: expect.stringContaining('64 MiB'),
    objects: expect.stringContaining('four million'),
    longestArray: 1_000_000,
  });
});
