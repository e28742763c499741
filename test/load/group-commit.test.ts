import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import type { Connection, ResultSetHeader } from 'mysql2/promise';
import { describe, expect, test } from 'vitest';
import { Command, FieldType } from '../../src/common/mysql/protocol.ts';
import { ROOT_PASSWORD } from '../support/cluster.ts';
import { errorNumber, rawClient } from '../support/raw-mysql.ts';
import { type StreamLoadReply, streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

const groupCount = (): Promise<number> => own.cluster.frontend.metric('bulkhead_fe_group_commits_total');
const running = async (): Promise<number> => (await sql('SELECT * FROM information_schema.active_queries')).length;

async function connect(count: number, user?: string): Promise<Connection[]> {
  const options = { database: 'd', ...(user && { user }) };
  return Promise.all(Array.from({ length: count }, () => own.cluster.connect(options)));
}

/** The rows affected, or the error's message. */
const outcome = (connection: Connection, text: string): Promise<number | string> =>
  connection.query<ResultSetHeader>(text).then(
    ([{ affectedRows }]) => affectedRows,
    (error) => error.message,
  );

/** Holds the BE still while the writes begin in order. The first starts alone, and the others wait as one group. */
async function together<T>(writes: (() => Promise<T>)[], meanwhile?: () => Promise<unknown>): Promise<T[]> {
  const [backend] = own.cluster.backends;
  const before = await running();
  const outcomes: Promise<T>[] = [];
  backend.pause();
  try {
    for (const write of writes) {
      outcomes.push(write());
      await waitFor('the write to begin', async () => (await running()) === before + outcomes.length);
    }
    await meanwhile?.();
  } finally {
    backend.resume();
  }
  return Promise.all(outcomes);
}

async function insertTogether(texts: string[], connections?: Connection[], meanwhile?: () => Promise<unknown>) {
  const clients = connections ?? (await connect(texts.length));
  return together(
    texts.map((text, index) => () => outcome(clients[index], text)),
    meanwhile,
  );
}

test('INSERTs that come together share a file, and each hears of its own rows', async () => {
  await sql('CREATE TABLE shared (n INT NOT NULL, s VARCHAR(5))');
  const values = [
    "(0, 'a')",
    "(1, 'it''s'), (2, NULL)",
    "(3, 'a\\\\b')",
    "('x', 'bad')",
    '(4, TRUE), (5, DEFAULT), (6, 6)',
  ];
  const texts = values.map((given) => `INSERT INTO shared VALUES ${given}`);
  const files = await own.filesWrittenBy(async () => {
    expect(await insertTogether(texts)).toEqual([1, 2, 1, "Bad value at row 1, column 'n': 'x' is not a valid INT", 3]);
  });
  expect(files).toHaveLength(2);
  expect((await rows('SELECT * FROM shared ORDER BY n')).join(' ')).toBe("0,a 1,it's 2, 3,a\\b 4,1 5, 6,6");
});

test('a writer with a bad row stores none of its good ones, and fails no other', async () => {
  await sql('CREATE TABLE spoilt (n INT NOT NULL)');
  const texts = ['(0)', '(1), (2)', '(-1), (-2), (NULL)', '(3)'].map((given) => `INSERT INTO spoilt VALUES ${given}`);
  const files = await own.filesWrittenBy(async () => {
    expect(await insertTogether(texts)).toEqual([1, 2, expect.stringMatching(/^Bad value at row 3, .* NOT NULL/), 1]);
    await sql('ADMIN CLEAN TRASH');
  });
  expect(files).toHaveLength(2);
  expect((await rows('SELECT n FROM spoilt ORDER BY n')).flat()).toEqual([0, 1, 2, 3]);
});

test('each keeps its time zone, its time and its columns', async () => {
  await sql(
    `CREATE TABLE zones (n INT, at DATETIME(6), made DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6), s STRING DEFAULT ')')`,
  );
  const connections = await connect(6);
  for (const [index, connection] of connections.entries())
    await connection.query(`SET time_zone = '+0${index >> 2}:00'`);
  const texts = [
    ...[0, 1, 2].map((n) => `INSERT INTO zones (n, at) VALUES (${n}, NOW(6))`),
    ...[3, 4].map((n) => `INSERT INTO zones (n, at) VALUES (${n}, '2024-01-01T10:00:00Z')`),
    "INSERT INTO zones (s, n) VALUES ('a)''(', 5), (')', 6)",
  ];
  expect(await insertTogether(texts, connections)).toEqual([1, 1, 1, 1, 1, 2]);
  expect(await rows('SELECT COUNT(DISTINCT made), MIN(at = made) FROM zones WHERE n < 3')).toEqual([[3, 1]]);
  expect(await rows('SELECT HOUR(at), s, made IS NULL FROM zones WHERE n >= 3 ORDER BY n')).toEqual([
    [10, ')', 0],
    [11, ')', 0],
    [null, "a)'(", 0],
    [null, ')', 0],
  ]);
});

test('a default is added to long rows without touching their strings, in either quotes', async () => {
  await sql('CREATE TABLE stamped (s STRING, made DATETIME DEFAULT CURRENT_TIMESTAMP)');
  await sql(`INSERT INTO stamped (s) VALUES ${Array(200).fill(String.raw`("(a)"), ("it's"), ("\")"), ('")')`)}`);
  expect(await rows('SELECT s, COUNT(made) FROM stamped GROUP BY s ORDER BY s')).toEqual([
    ['")', 400],
    ['(a)', 200],
    ["it's", 200],
  ]);
});

test('a call after SET is not taken for the rows of a small INSERT', async () => {
  await sql('CREATE TABLE called (n INT)');
  await expect(sql('INSERT INTO called SET n = 5 + value(1)')).rejects.toThrow(/value/i);
});

test('a label loads once, also when it comes twice in a group', async () => {
  await sql('CREATE TABLE labelled (n INT)');
  const texts = ['a', 'b', 'b', 'a', 'c'].map((label, n) => `INSERT INTO labelled WITH LABEL ${label} VALUES (${n})`);
  const taken = expect.stringMatching(/^Label \[.\] has already been used.*FINISHED/);
  expect(await insertTogether(texts)).toEqual([1, 1, taken, taken, 1]);
  expect((await rows('SELECT n FROM labelled ORDER BY n')).flat()).toEqual([0, 1, 4]);
  expect((await sql('SHOW LOAD')).map(({ Label, State }) => `${Label} ${State}`)).toEqual(
    ['a', 'b', 'c'].map((label) => `${label} FINISHED`),
  );
});

test('writers that are killed or disconnect store nothing, and harm no other', async () => {
  await sql('CREATE TABLE killed (n INT)');
  const connections = await connect(5);
  const texts = connections.map((_, n) => `INSERT INTO killed VALUES (${n})`);
  const outcomes = await insertTogether(texts, connections, async () => {
    const before = await running();
    await sql(`KILL ${connections[4].threadId}`);
    const groups = await groupCount();
    // The others become the running group, and then lose the writer whose session they run in.
    await sql(`KILL QUERY ${connections[0].threadId}`);
    await waitFor('the next group', async () => (await groupCount()) > groups);
    await sql(`KILL QUERY ${connections[3].threadId}`);
    await waitFor('the killed to end', async () => (await running()) === before - 3);
  });
  expect(outcomes.map((one) => one === 1)).toEqual([false, true, true, false, false]);
  expect((await rows('SELECT n FROM killed ORDER BY n')).flat()).toEqual([1, 2]);
});

test('each has its own privileges, audit record and workload group', async () => {
  await sql(`CREATE TABLE accounts (n INT); CREATE WORKLOAD GROUP other; CREATE USER loader; CREATE USER reader;
    GRANT LOAD_PRIV ON d.accounts TO loader; GRANT SELECT_PRIV ON d.accounts TO reader;
    GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO loader`);
  const [reader] = await connect(1, 'reader');
  const connections = [...(await connect(2)), ...(await connect(1, 'loader')), ...(await connect(1))];
  await connections[3].query("SET workload_group = 'other'");
  const texts = connections.map((_, n) => `INSERT INTO accounts VALUES (${n})`);
  const files = await own.filesWrittenBy(() =>
    insertTogether(texts, connections, async () => expect(await outcome(reader, texts[0])).toMatch(/denied/)),
  );
  expect(files).toHaveLength(3);
  const audited = await rows(`SELECT \`user\`, workload_group, cpu_ms > 0 FROM information_schema.audit_log
    WHERE \`sql\` LIKE 'INSERT INTO accounts%' AND outcome = 'OK' ORDER BY \`sql\``);
  expect(audited.join(' ')).toBe('root,normal,1 root,normal,1 loader,normal,1 root,other,1');
});

test("the session's group_commit comes before the table's", async () => {
  await sql(
    `CREATE TABLE modes (n INT) PROPERTIES ('group_commit_mode' = 'off_mode', 'group_commit_interval_ms' = '10000')`,
  );
  const isGrouped = async (mode: string): Promise<boolean> => {
    const before = await groupCount();
    await sql(`SET group_commit = ${mode}; INSERT INTO modes VALUES (1)`);
    return (await groupCount()) > before;
  };
  const modes = { sync_mode: true, async_mode: true, off_mode: false, DEFAULT: false };
  for (const [mode, grouped] of Object.entries(modes)) expect(await isGrouped(mode), mode).toBe(grouped);
  expect(await rows('SELECT COUNT(*) FROM modes')).toEqual([[4]]);
  await expect(sql('SET group_commit = fast')).rejects.toThrow('expected auto or sync_mode');
  await expect(sql("ALTER TABLE modes SET ('group_commit_interval_ms' = 'soon')")).rejects.toThrow('not supported');
});

describe('in a transaction', () => {
  test('many INSERTs are one write, and a bad row fails its own statement alone', async () => {
    await sql(`CREATE TABLE batch (n INT NOT NULL, day DATE) PARTITION BY RANGE (day) (PARTITION p VALUES LESS THAN ('2025-01-01'));
      CREATE TABLE beside (n INT)`);
    const [connection] = await connect(1);
    const files = await own.filesWrittenBy(async () => {
      await connection.beginTransaction();
      for (let n = 0; n < 50; n++) {
        await connection.execute('INSERT INTO batch VALUES (?, ?)', [n, '2024-01-01']);
        expect(await outcome(connection, `INSERT INTO beside VALUES (${n}), (${n})`)).toBe(2);
      }
      expect(await rows('SELECT COUNT(*) FROM batch')).toEqual([[0]]);
      await connection.commit();
    });
    expect(files).toHaveLength(2);

    await connection.query('SET autocommit = 0');
    const values = [
      "(50, '2024-01-01')",
      "(51, '2024-01-01'), (NULL, NULL)",
      "(52, '2025-01-01')",
      "(53, '2024-01-01')",
    ];
    const outcomes: unknown[] = [];
    for (const given of values) outcomes.push(await outcome(connection, `INSERT INTO batch VALUES ${given}`));
    expect(outcomes).toEqual([1, expect.stringMatching(/row 2.*NOT NULL/), expect.stringMatching(/no partition/), 1]);
    expect(await outcome(connection, "INSERT INTO batch (day) VALUES ('2024-01-01')")).toMatch('needs a value');
    await connection.commit();
    expect(await rows('SELECT COUNT(*), MAX(n), (SELECT COUNT(*) FROM beside) FROM batch')).toEqual([[52, 53, 100]]);
  });

  test('rows that wait are seen, changed and undone in their order', async () => {
    await sql('CREATE TABLE ordered (k INT, v INT, at DATETIME) UNIQUE KEY (k)');
    const results = await sql(`BEGIN; INSERT INTO ordered VALUES (1, 1, NULL), (2, 1, NULL);
      INSERT INTO ordered VALUES (1, 2, NULL); INSERT INTO ordered (k, v) VALUES (2, 3); INSERT INTO ordered VALUES (2, 4, NULL);
      UPDATE ordered SET v = v * 10; INSERT INTO ordered VALUES (3, 5, NULL); INSERT INTO ordered VALUES (3, ABS(-6), NULL);
      INSERT /*+ SET_VAR(time_zone = '+05:00') */ INTO ordered VALUES (4, 7, '2024-01-01T00:00:00Z');
      SAVEPOINT s; INSERT INTO ordered VALUES (5, 8, NULL); ROLLBACK TO s;
      INSERT INTO ordered VALUES (6, 9, NULL); SELECT COUNT(*) n FROM ordered; COMMIT;
      BEGIN; INSERT INTO ordered VALUES (7, 0, NULL); ROLLBACK`);
    expect(results.find(Array.isArray)).toEqual([{ n: 5 }]);
    const stored = await rows('SELECT * FROM ordered ORDER BY k');
    expect(stored.join(' ')).toBe('1,20, 2,40, 3,6, 4,7,2024-01-01 05:00:00 6,9,');
  });

  test('rows that wait have their ids at once', async () => {
    await sql(
      'CREATE TABLE numbered (id BIGINT AUTO_INCREMENT, s STRING, made DATE DEFAULT CURRENT_DATE) PRIMARY KEY (id)',
    );
    const [connection] = await connect(1);
    const idOf = async (text: string) =>
      (await connection.query<ResultSetHeader>(`INSERT INTO numbered ${text}`))[0].insertId;
    const files = await own.filesWrittenBy(async () => {
      await connection.beginTransaction();
      await idOf("(id, s, made) VALUES (10, 'own', '2024-01-01')");
      const ids = [await idOf("(s) VALUES ('a\\\\'), ('it''s)')"), await idOf('(s) VALUES (TRUE)')];
      expect(ids).toEqual([11, 13]);
      await connection.commit();
    });
    expect(files).toHaveLength(2);
    const stored = await rows('SELECT id, s, made IS NULL FROM numbered ORDER BY id');
    expect(stored.join(' ')).toBe("10,own,0 11,a\\,0 12,it's),0 13,1,0");
  });

  test('one that only inserts commits with others', async () => {
    await sql('CREATE TABLE short (k INT, total INT SUM) AGGREGATE KEY (k)');
    const connections = await connect(4);
    for (const connection of connections) {
      for (const text of ['BEGIN', 'INSERT INTO short VALUES (1, 10)', 'INSERT INTO short VALUES (1, 1)'])
        await connection.query(text);
    }
    const groups = await groupCount();
    const [backend] = own.cluster.backends;
    backend.pause();
    const commits = connections.map((connection) => connection.commit());
    const committing = async () => (await sql('SHOW PROCESSLIST')).filter(({ Info }) => Info === 'COMMIT');
    await waitFor('the commits', async () => (await committing()).length === 4).finally(() => backend.resume());
    await Promise.all(commits);
    expect(await groupCount()).toBe(groups + 2);
    expect(await rows('SELECT * FROM short')).toEqual([[1, 44]]);
  });

  test('rows that cannot be written after all roll it back', async () => {
    await sql('CREATE TABLE overflows (k INT, total TINYINT SUM) AGGREGATE KEY (k)');
    const [connection] = await connect(1);
    await connection.beginTransaction();
    for (const _ of [1, 2]) await connection.query('INSERT INTO overflows VALUES (1, 100)');
    await expect(connection.query('SELECT * FROM overflows')).rejects.toThrow(/rolled back.*earlier INSERTs/);
    await expect(connection.commit()).rejects.toThrow('rolled back');
    expect(await rows('SELECT * FROM overflows')).toEqual([]);
  });
});

test('in a group for a key table the later writer wins, and a sum that overflows fails one', async () => {
  await sql(`CREATE TABLE latest (k INT, v INT NOT NULL) UNIQUE KEY (k);
    CREATE TABLE sums (k INT, total TINYINT SUM) AGGREGATE KEY (k)`);
  const upserts = ['(1, 0), (2, 0)', '(1, 1), (3, 1)', '(1, 2)', '(3, NULL)'];
  const outcomes = await insertTogether(upserts.map((given) => `INSERT INTO latest VALUES ${given}`));
  expect(outcomes).toEqual([2, 2, 1, expect.stringMatching('NOT NULL')]);
  expect((await rows('SELECT * FROM latest ORDER BY k')).join(' ')).toBe('1,2 2,0 3,1');
  const sums = await insertTogether([100, 1, 100, 2].map((n) => `INSERT INTO sums VALUES (1, ${n})`));
  expect(sums).toEqual([1, 1, expect.any(String), 1]);
  const files = await own.filesWrittenBy(() => sql('INSERT INTO sums VALUES (1, 1); ADMIN CLEAN TRASH'));
  expect(files).toHaveLength(1);
  expect(await rows('SELECT * FROM sums')).toEqual([[1, 104]]);
});

test('a partial update of a new key that is refused fails no other', async () => {
  await sql(
    'CREATE TABLE partial (k INT, a INT, b INT NOT NULL) PRIMARY KEY (k); INSERT INTO partial VALUES (1, 0, 0), (2, 0, 0)',
  );
  const outcomes = await insertTogether([1, 2, 3, 1].map((k, a) => `INSERT INTO partial (k, a) VALUES (${k}, ${a})`));
  expect(outcomes).toEqual([1, 1, expect.any(String), 1]);
  expect((await rows('SELECT * FROM partial ORDER BY k')).join(' ')).toBe('1,3,0 2,1,0');
});

test('a group gives each writer its own ids, and each partition one file', async () => {
  await sql(
    'CREATE TABLE days (id BIGINT AUTO_INCREMENT, day DATE NOT NULL) AUTO PARTITION BY RANGE (DATE_TRUNC(day, "day")) ()',
  );
  const connections = await connect(4);
  const text = "INSERT INTO days (day) VALUES ('2024-01-01'), ('2024-01-02')";
  const files = await own.filesWrittenBy(async () => {
    const replies = await together(connections.map((connection) => () => connection.query<ResultSetHeader>(text)));
    expect(replies.map(([{ insertId }]) => insertId)).toEqual([1, 3, 5, 7]);
  });
  expect(files).toHaveLength(4);
  expect(await rows('SELECT COUNT(DISTINCT id), SUM(id % 2 = DAY(day) % 2) + 0e0 FROM days')).toEqual([[8, 8]]);
});

test("MariaDB's bulk command takes NULL and DEFAULT, and never runs an earlier statement in the place of a failed one", async () => {
  await sql(`CREATE TABLE bulk (n INT, s STRING DEFAULT 'usual'); CREATE USER bulk; GRANT ALL ON d.bulk TO bulk;
    GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO bulk`);
  const client = await rawClient(own.cluster.frontend.queryPort);
  await client.logIn('bulk');
  const prepare = async (text: string, packets: number): Promise<void> => {
    client.command(Command.STMT_PREPARE, text);
    for (let read = 0; read < packets; read++) await client.read();
  };
  /** For the latest statement, with a TINY and a string. */
  const execute = async (...values: number[]) => {
    const types = [FieldType.TINY, 0, FieldType.VAR_STRING, 0];
    client.command(Command.STMT_BULK_EXECUTE, Buffer.from([255, 255, 255, 255, 0x80, 0, ...types, ...values]));
    const reply = await client.read();
    return errorNumber(reply) ?? reply[1];
  };
  const [given, isNull, isDefault, x] = [0, 1, 2, 120];
  await prepare('INSERT INTO d.bulk VALUES (?, ?)', 4);
  expect(await execute(given, 1, given, 1, x, given, 2, isNull, given, 3, isDefault)).toBe(3);
  expect(await execute(given, 4, given, 1, x, given)).toBe(1835);
  await prepare('INSERT INTO', 1);
  expect(await execute(given, 5, isNull)).toBe(1243);
  await prepare('UPDATE d.bulk SET n = ? WHERE s = ?', 4);
  expect(await execute(given, 6, given, 1, x, given, 7, given, 1, x)).toBe(2);
  expect((await rows('SELECT * FROM bulk ORDER BY n')).join(' ')).toBe('2, 3,usual 7,x');
  client.socket.destroy();
});

/** In chunks, and in one write with the headers, since a BE groups no load whose body comes late. */
async function loadAtBackend(table: string, body: string | Buffer, headers = {}): Promise<StreamLoadReply> {
  const call = request(`${own.cluster.backends[0].httpUrl}/api/d/${table}/_stream_load`, {
    method: 'PUT',
    auth: `root:${ROOT_PASSWORD}`,
    headers: { ...headers, 'transfer-encoding': 'chunked' },
    agent: false,
  });
  const [response] = await once(call.end(body), 'response');
  return (await json(response)) as StreamLoadReply;
}

/** With a length, the FE takes the body itself. */
const loadAtFrontend = (table: string, body: string | Buffer, headers = {}): Promise<StreamLoadReply> =>
  streamLoad(own.cluster, `d.${table}`, body, { ...headers, 'content-length': `${Buffer.byteLength(body)}` });

describe.each(['FE', 'BE'])('Stream Loads that come together at the %s', (receiver) => {
  const loadAt = receiver === 'FE' ? loadAtFrontend : loadAtBackend;
  const loadTogether = async (table: string, loads: [body: string | Buffer, headers?: Record<string, string>][]) => {
    const send = ([body, headers]: (typeof loads)[number]) => loadAt(table, body, headers);
    // A BE that is held still takes no body.
    if (receiver === 'BE') return Promise.all(loads.map(send));
    return together(loads.map((load) => () => send(load)));
  };
  const countsOf = (reply: StreamLoadReply): string =>
    [
      reply.Status,
      reply.NumberTotalRows,
      reply.NumberLoadedRows,
      reply.NumberFilteredRows,
      reply.NumberUnselectedRows,
    ].join(' ');

  test('keep their own header lines, counts, tolerance and messages', async () => {
    const table = `counted_${receiver}`;
    await sql(`CREATE TABLE ${table} (n INT, s STRING)`);
    const headers = { format: 'csv_with_names', column_separator: ',', where: 'n < 100' };
    const replies = await loadTogether(table, [
      ['n,s\n0,a', headers],
      ['\ufeffs,n\r\nb,1\r\nc,100\r\n', { ...headers, label: table }],
      ['n,s\n2,d\nx,e\n', { ...headers, max_filter_ratio: '0.5' }],
      ['n,s\n-1,f\n-2,g\ny,h\n', { ...headers, label: `${table}-bad` }],
      ['n,s\n', headers],
      [gzipSync('n,s\n3,i'), headers],
    ]);
    const counts = ['Success 1 1 0 0', 'Success 2 1 0 1', 'Success 2 1 1 0', 'Fail 3 0 1 0', 'Success 0 0 0 0'];
    expect(replies.map(countsOf)).toEqual([...counts, 'Success 1 1 0 0']);
    expect(replies[1]).toMatchObject({ Label: table, GroupCommit: true, LoadBytes: 20 });
    expect(replies[3].Message).toMatch(/1 of 3 are bad.*line 4, column 'n': 'y'/);
    const authorization = `Basic ${btoa(`root:${ROOT_PASSWORD}`)}`;
    const log = await fetch(replies[2].ErrorURL as string, { headers: { authorization } });
    expect(await log.text()).toBe("Bad value at line 3, column 'n': 'x' is not a valid INT\n");
    expect((await rows(`SELECT * FROM ${table} ORDER BY n`)).join(' ')).toBe('0,a 1,b 2,d 3,i');
    const listed = await sql(`SHOW STREAM LOAD WHERE LABEL LIKE '${table}%' ORDER BY Label`);
    expect(listed.map(({ Label }) => Label)).toEqual([table, `${table}-bad`]);
  });

  test('are not failed by one whose body cannot be read at all', async () => {
    const table = `broken_${receiver}`;
    await sql(`CREATE TABLE ${table} (n INT)`);
    const bodies = ['{"n":0}', '[{"n":1}]', '{"n":2}', '[{"n":-1},{"n', '{"n":3}', '{"n":4}'];
    const replies = await loadTogether(
      table,
      bodies.map((body) => [body, { format: 'json' }]),
    );
    expect(replies.map(({ Status }) => Status[0]).join('')).toBe('SSSFSS');
    expect(replies[3].Message).toMatch('line 1 of the request body');
    expect((await rows(`SELECT n FROM ${table} ORDER BY n`)).flat()).toEqual([0, 1, 2, 3, 4]);
  });

  test("take Doris's and StarRocks's headers", async () => {
    const table = `headers_${receiver}`;
    await sql(`CREATE TABLE ${table} (n INT)`);
    const merge = { merge_commit_async: 'true', merge_commit_interval_ms: '60000', merge_commit_parallel: '3' };
    const grouped: unknown[] = [];
    for (const headers of [
      { group_commit: 'async_mode' },
      { group_commit: 'off_mode' },
      { enable_merge_commit: 'true', ...merge },
      { enable_merge_commit: 'false' },
    ]) {
      grouped.push((await loadAt(table, '1', headers)).GroupCommit);
      expect(await rows(`SELECT COUNT(*) FROM ${table}`)).toEqual([[grouped.length]]);
    }
    expect(grouped).toEqual([true, undefined, true, undefined]);
  });
});
