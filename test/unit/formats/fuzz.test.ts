import { execFile } from 'node:child_process';
import { join } from 'node:path';

// A failure names the options with which `npm run fuzz` repeats it.
test('damaged input makes no parser crash, hang or take unbounded memory', async () => {
  const options = ['-r', 'ts-node/register', join(__dirname, '../../fuzz/run.ts'), '--cases', '250'];
  const output = await new Promise((resolve) =>
    execFile(process.execPath, options, (_, out, errors) => resolve(out + errors)),
  );
  expect(output).toBe('2000 cases passed\n');
});
