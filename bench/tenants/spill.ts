/** A GROUP BY under a hard limit of a fifth of what it needs. */
import type { Connection, RowDataPacket } from 'mysql2/promise';
import { outcomeOf, rowsOf } from '../../test/tenants/support.ts';
import { figure } from '../support/report.ts';
import { type Finding, megabytes, type Rig } from './rig.ts';

const BACKEND_BYTES = 4 * 2 ** 30;
const GROUP_BY = `SELECT COUNT(*), SUM(total), MAX(last) FROM (
  SELECT SUM(id) AS total, MAX(k) AS last FROM t GROUP BY CONCAT(MD5(k), MD5(id), MD5(k + id), MD5(k - id))) totals`;

/** The answer, and the statement's line of the audit log. */
async function run(client: Connection): Promise<{ answer: string; audit: RowDataPacket }> {
  const answer = String(await rowsOf(client, GROUP_BY));
  const [lines] = await client.query<RowDataPacket[]>('SELECT * FROM information_schema.audit_log');
  return { answer, audit: lines.at(-1) as RowDataPacket };
}

export async function spill(rig: Rig): Promise<Finding[]> {
  await rig.createTenant('spiller', { mem_limit: '100%' });
  const client = await rig.connect('spiller', 'wide');
  const inMemory = await run(client);
  const needed: number = inMemory.audit.PEAK_MEMORY_BYTES;
  const percent = Math.floor((10_000 * needed) / 5 / BACKEND_BYTES) / 100;
  await rig.cluster.query(`ALTER TENANT spiller PROPERTIES ('mem_limit' = '${percent}%')`);
  const refused = await outcomeOf(client, GROUP_BY);
  await client.query('SET enable_spill = true');
  const { answer, audit } = await run(client);

  const seconds = (line: RowDataPacket): string => `${figure(line.DURATION_MS / 1000)} s`;
  const limit = megabytes((BACKEND_BYTES * percent) / 100);
  return [
    { title: 'GROUP BY in memory', measured: `${megabytes(needed)}, ${seconds(inMemory.audit)}` },
    {
      title: `The same under a limit of ${limit}`,
      measured: `${megabytes(audit.SPILL_BYTES)} spilled, ${seconds(audit)}`,
      target: 'the same answer',
      met: refused !== undefined && answer === inMemory.answer && audit.SPILL_BYTES > 0,
    },
  ];
}
