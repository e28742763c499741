import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { BulkheadError } from '../../src/common/errors.ts';
import { Databases } from '../../src/fe/catalog/databases.ts';
import { QUERY_HISTORY } from '../../src/fe/catalog/query-history.ts';
import type { Table } from '../../src/fe/catalog/table.ts';
import { TableFiles } from '../../src/fe/catalog/table-files.ts';
import { HistoryWriter } from '../../src/fe/jobs/query-history/writer.ts';
import { HeldTexts } from '../../src/fe/query/external/held-texts.ts';
import { AuditLog } from '../../src/fe/state/audit/audit-log.ts';
import { HeldRecords } from '../../src/fe/state/audit/held-records.ts';
import { nothingWritten } from '../../src/fe/write/write-rows.ts';
import { openState } from './support.ts';

/** The catalog is real. The BE is a stand-in, whose file has one row. */
test.each([
  ['before', 'UNAVAILABLE', [undefined, undefined]],
  ['after', 'UNAVAILABLE', [undefined]],
  ['before', 'TIMEOUT', [undefined, 'normal']],
] as const)('a batch that fails %s its commit with %s is stored once', async (moment, code, wantedGroups) => {
  const state = await openState();
  const settings = { dataDir: await mkdtemp(join(tmpdir(), 'history-')), auditLogSize: 1e6, queryHistoryInterval: 1 };
  const [log, registry] = [pino({ enabled: false }), new Registry()];
  const audit = new AuditLog(settings, new HeldRecords(registry), () => true, log, registry);
  onTestFinished(() => audit.close().then(() => rm(settings.dataDir, { recursive: true })));
  const [databases, tableFiles] = [await Databases.open(state.catalog), new TableFiles(state.catalog)];
  let hasFailed = false;
  const groups: (string | undefined)[] = [];
  const history = new HistoryWriter(
    {
      ...{ ...state, databases, tableFiles, audit, log, registry, frontendAddress: 'fe:1' },
      cluster: { groups: state.cluster.groups, groupNamed: () => undefined, liveBackends: () => [{}] } as never,
      heldTexts: new HeldTexts({ ...state, frontendAddress: 'fe:1' }),
      writer: {
        async writeRows(table, _, { activity }) {
          groups.push(activity.placement?.group.name);
          const [key = ''] = await tableFiles.register(table, [0]);
          const file = { key, sizeBytes: 1, version: '', rowGroups: [{ rowCount: 1, stats: {} }] };
          return { ...nothingWritten(), files: [file], loadedRows: 1 };
        },
      },
      committer: {
        async commit(changes) {
          const versions = hasFailed || moment === 'after' ? await tableFiles.commit(changes) : [];
          if (hasFailed) return versions;
          hasFailed = true;
          throw new BulkheadError(code, 'no answer');
        },
      },
    },
    settings,
  );
  const { signal } = new AbortController();
  audit.add('{}\n', state.root.id, false);
  // One that was too slow is tried again at once, at a higher priority.
  if (code !== 'TIMEOUT') await expect(history.flush(signal)).rejects.toThrow('no answer');
  await history.flush(signal);
  expect(groups).toEqual(wantedGroups);
  expect((await tableFiles.snapshot(databases.systemTable(QUERY_HISTORY) as Table)).files).toHaveLength(1);
  expect(audit.held().unwritten).toEqual([]);
});
