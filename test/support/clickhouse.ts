import { spawn } from 'node:child_process';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { ensurePythonClients } from '../../scripts/setup/clients';
import { endProcess, tieToThisProcess } from './processes';
import type { Rig } from './rig';

export type Query = (statement: string) => Promise<Record<string, unknown>[]>;

/** ClickHouse's engine in a Python process, which listens on no port. It ends with the rig. */
export function startClickHouse(rig: Rig): Query {
  const folder = join(dirname(rig.file('clickhouse.txt', '')), 'clickhouse');
  const child = spawn(ensurePythonClients(), [join(__dirname, 'clients', 'clickhouse.py'), folder]);
  tieToThisProcess(child);
  rig.defer(() => endProcess(child, 'SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  return async (statement) => {
    child.stdin.write(`${JSON.stringify(statement)}\n`);
    const { value, done } = await answers.next();
    if (done) throw new Error(`ClickHouse ended:\n${stderr}`);
    const { rows = [], error } = JSON.parse(value);
    // The embedded engine says this on creating a Kafka table, which works all the same.
    if (error && !(statement.includes('ENGINE = Kafka') && error.includes('Shutdown was called')))
      throw new Error(error);
    return rows;
  };
}
