import type { Parsed } from '../fe/query/shapes.ts';
import { rootAccount } from '../fe/state/access/bootstrap.ts';
import { Client } from '../fe/statements/client.ts';
import { type CollectedResult, collect } from '../fe/statements/collect.ts';
import type { Services } from '../fe/statements/services.ts';
import { loadSampleData } from './sample-data.ts';

const EXAMPLE = 'SELECT region, SUM(amount) FROM demo.orders WHERE dt = CURRENT_DATE() GROUP BY region ORDER BY region';

const textRows = ({ rows }: CollectedResult): (string | null)[][] =>
  rows.map((row) => row.map((cell) => cell?.toString() ?? null));

function drawTable(result: CollectedResult): string {
  const lines = [result.columns.map(({ name }) => name), ...textRows(result)].map((row) => row.map(String));
  const widths = result.columns.map((_, index) => Math.max(...lines.map((line) => line[index]?.length ?? 0)));
  const rule = `+${widths.map((width) => '-'.repeat(width + 2)).join('+')}+`;
  const [heading, ...body] = lines.map(
    (line) => `| ${line.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(' | ')} |`,
  );
  return [rule, heading, rule, ...body, rule].join('\n');
}

async function lastResult(client: Client, sql: string): Promise<CollectedResult> {
  let last: CollectedResult = { columns: [], rows: [] };
  const run = async (parsed: Parsed): Promise<void> => {
    last = await client.execute(parsed, [], collect);
  };
  await client.runScript(sql, (script) => script, run);
  return last;
}

/** Makes the sample database, and gives an example query with its answer. */
export function runSample(services: Services): Promise<string> {
  return services.sessions.within(rootAccount(services.directory.current), 'localhost', async (session) => {
    const client = new Client(services, session);
    await loadSampleData(async (sql) => textRows(await lastResult(client, sql)));
    return `mysql> ${EXAMPLE};\n${drawTable(await lastResult(client, EXAMPLE))}\n`;
  });
}
