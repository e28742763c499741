/** Logins with MIT's KDC and OpenLDAP, on two FEs. The first checks the directory only when told; the second, often. */
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, RowDataPacket } from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchBrowserWithTickets } from '../support/browser.ts';
import { type FrontendProcess, ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { ConsoleClient } from '../support/console-client.ts';
import { type Kdc, REALM, startKdc } from '../support/kdc.ts';
import { startPostgres } from '../support/postgres.ts';
import { sumMetric } from '../support/process.ts';
import { GROUPS, MANAGER, PEOPLE, type Slapd, startSlapd } from '../support/slapd.ts';
import { TRINO_HOME } from '../support/trino.ts';
import { waitFor } from '../support/wait.ts';

const PARTNER = 'PARTNER.TEST';
const ANALYSTS = `cn=Analysts,${GROUPS}`;
const SOON = { timeout: 60_000, interval: 200 };
const folder = mkdtempSync(join(tmpdir(), 'bulkhead-identity-'));

function selfSigned(name: string, names: string) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name} -addext`;
  execFileSync('openssl', [...request.split(' '), `subjectAltName=${names}`, '-out', cert, '-keyout', key], {
    stdio: 'ignore',
  });
  return { cert, key };
}

const own = selfSigned('localhost', 'IP:127.0.0.1,DNS:localhost');
const directorys = selfSigned('directory', 'IP:127.0.0.1');
const ca = readFileSync(own.cert);
let kdc: Kdc;
let slapd: Slapd;
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let cluster: TestCluster;
let second: FrontendProcess;
let flags: string[];
const analysts: string[] = [];

/** Gives all that it prints, whether or not it fails. */
function run(command: string, args: string[], env: object = {}): Promise<string> {
  const options = { env: { ...process.env, KRB5_CONFIG: kdc.config, KRB5CCNAME: join(folder, 'none'), ...env } };
  return new Promise((resolve) => execFile(command, args, options, (_, out, err) => resolve(`${out}${err}`.trim())));
}

function mariadb(args: string[], env?: object, sql = 'SELECT CURRENT_USER()') {
  const server = [
    '-h',
    '127.0.0.1',
    '-P',
    `${cluster.frontend.queryPort}`,
    ...(args.includes('--skip-ssl') ? [] : ['--ssl-ca', own.cert]),
  ];
  return run('mariadb', ['--no-defaults', ...server, ...args, '-Ne', sql], env);
}

const urlOf = (path: string, { ports } = cluster.frontend) => `https://localhost:${ports.httpPort}${path}`;
const curl = (args: string[], env?: object) =>
  run('curl', ['-qsS', '--noproxy', '*', '--cacert', own.cert, ...args], env);
const NEGOTIATE = ['--negotiate', '-u', ':'];

/** Gives the account, or why there is none. */
async function whoByHttp(args: string[], env?: object, frontend = cluster.frontend): Promise<string> {
  const url = urlOf('/api/query/internal/shop', frontend);
  const { data } = JSON.parse(await curl([...args, '-d', '{"stmt": "SELECT CURRENT_USER()"}', url], env));
  return typeof data === 'string' ? data : data.data[0][0];
}

const whoByPassword = (user: string, password = `${user}-secret`, frontend = cluster.frontend) =>
  whoByHttp(['-u', `${user}:${password}`], {}, frontend);

function connectAs(user: string, password = `${user}-secret`): Promise<Connection> {
  const authPlugins = { mysql_clear_password: () => () => Buffer.from(`${password}\0`) };
  return cluster.connect({ user, password, authPlugins, multipleStatements: true });
}

const outcome = (connection: Connection, sql = 'SELECT COUNT(*) >= 0 AS ok FROM shop.orders') =>
  connection.query<RowDataPacket[]>(sql).then(
    () => 'ok',
    ({ message }) => message,
  );

async function metric(name: string, labels?: Record<string, string>): Promise<number> {
  return sumMetric(await curl([urlOf('/metrics')]), name, labels);
}

async function addAnalyst(uid: string, dn = slapd.dnOf(uid)) {
  await slapd.addUser(uid, dn);
  analysts.push(dn);
  await slapd.setMembers(ANALYSTS, analysts);
}

/** The header that curl would send to an FE, caught before any has seen it. */
async function unusedHeader(env: object): Promise<string> {
  const server = createServer(({ headers: { authorization } }, reply) =>
    reply
      .writeHead(authorization ? 200 : 401, authorization ? {} : { 'www-authenticate': 'Negotiate' })
      .end(authorization),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://localhost:${(server.address() as AddressInfo).port}`;
  return curl([...NEGOTIATE, url], env).finally(() => server.close());
}

async function restartSecond(more: string[], env: Record<string, string> = {}) {
  await second.kill();
  second.spec = { flags: [...flags, ...more], env: { ...cluster.frontend.spec.env, ...env } };
  await second.start();
}

beforeAll(async () => {
  [kdc, slapd, postgres] = await Promise.all([
    startKdc({ trustedRealm: PARTNER }),
    startSlapd(directorys),
    startPostgres(),
  ]);
  flags = [
    ...['--catalog', await postgres.createDatabase('identity'), '--allow-plaintext'],
    ...['--kerberos-keytab', kdc.keytab('bulkhead/localhost', 'HTTP/localhost')],
    ...['--kerberos-principal', `bulkhead/localhost@${REALM}`],
    ...['--ldap-host', '127.0.0.1', '--ldap-port', `${slapd.securePort}`, '--ldap-ca', directorys.cert],
    ...['--ldap-admin-name', MANAGER.dn, '--ldap-user-basedn', PEOPLE, '--ldap-group-basedn', GROUPS],
    ...['--ldap-user-filter', '(&(uid={login})(!(employeeType=left)))', '--ldap-user-cache-timeout-s', '3600'],
  ];
  const tls = { BULKHEAD_TLS_CERT: own.cert, BULKHEAD_TLS_KEY: own.key, BULKHEAD_TLS_CA: own.cert };
  const env = { ...tls, ...kdc.env, BULKHEAD_LDAP_ADMIN_PASSWORD: MANAGER.password };
  cluster = await startCluster({ frontendFlags: flags, env, client: { ssl: { ca } } });
  second = await cluster.addFrontend();
  await slapd.addGroup(ANALYSTS, []);
  await addAnalyst('ann');
  await cluster.query(`CREATE DATABASE shop; CREATE TABLE shop.orders (id INT NOT NULL); CREATE TABLE shop.other (id INT);
    CREATE ROLE analyst; GRANT ALL ON shop.* TO ROLE analyst; GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ROLE analyst;
    GRANT analyst TO EXTERNAL GROUP 'analysts';
    CREATE USER kim IDENTIFIED WITH authentication_kerberos DEFAULT ROLE analyst;
    CREATE USER etl IDENTIFIED VIA gssapi AS 'etl/host@${REALM}';
    CREATE USER pat IDENTIFIED WITH authentication_kerberos AS '${PARTNER}'`);
});
afterAll(async () => {
  await cluster?.stop();
  await Promise.all([kdc?.stop(), slapd?.stop(), postgres?.stop()]);
  rmSync(folder, { recursive: true });
});

describe('Kerberos', () => {
  test('the mariadb client logs in as the account of its principal, and as no other', async () => {
    const [kim, etl] = [kdc.kinit('kim'), kdc.kinit('etl/host')];
    expect(await mariadb(['-u', 'kim'], kim)).toBe("'kim'@'%'");
    expect(await mariadb(['-u', 'etl', '--skip-ssl'], etl)).toBe("'etl'@'%'");
    expect(await mariadb(['-u', 'pat'], kdc.kinit(`pat@${PARTNER}`))).toBe("'pat'@'%'");
    const failures = await metric('bulkhead_fe_failed_logins_total');
    expect(await mariadb(['-u', 'etl'], kim)).toMatch(/^ERROR 1045 .*using Kerberos.*principal kim@BULKHEAD.TEST/);
    for (const principal of [`kim@${PARTNER}`, 'Kim', 'kim/admin']) {
      expect(await mariadb(['-u', 'kim'], kdc.kinit(principal))).toMatch(/^ERROR 1045 .*no such account/);
    }
    expect(await metric('bulkhead_fe_failed_logins_total')).toBe(failures + 4);
    expect(await mariadb(['-u', 'root'], kdc.kinit('root'))).toMatch(/^ERROR 1045 .*using password: NO/);
    expect(await whoByPassword('kim', '')).toMatch(/this user logs in with Kerberos/);
  });

  test('an FE does not start with a principal that its keytab lacks', async () => {
    const principal = `bulkhead/elsewhere@${REALM}`;
    await expect(restartSecond(['--kerberos-principal', principal])).rejects.toThrow(`has no key for ${principal}`);
    await restartSecond([]);
  });

  test('curl logs in by SPNEGO, and the FE proves itself', async () => {
    expect(await whoByHttp(NEGOTIATE, kdc.kinit('etl/host'))).toBe("'etl'@'%'");
    const [kim, schema] = [kdc.kinit('kim'), urlOf('/api/shop/orders/_schema')];
    expect(await curl(['-i', schema])).toMatch(/401.*www-authenticate: Negotiate\r\nwww-authenticate: Basic/s);
    expect(await curl(['-i', ...NEGOTIATE, schema], kim)).toMatch(/200 OK.*www-authenticate: Negotiate \S{20}/s);
    for (const principal of ['root', `kim@${PARTNER}`, `ann@${PARTNER}`, 'ann/admin']) {
      expect(await whoByHttp(NEGOTIATE, kdc.kinit(principal))).toMatch(/using Kerberos.*no such account/);
    }
    expect(await curl([...NEGOTIATE, urlOf('/iceberg/v1/namespaces')], kim)).toContain('shop');
    expect(await whoByHttp(NEGOTIATE, kdc.kinit('nobody'))).toMatch(/directory has no such user/);
  });

  test('a token is taken once in the whole cluster, and not if it is damaged', async () => {
    const kim = kdc.kinit('kim');
    const withHeader = (header: string, frontend?: FrontendProcess) =>
      whoByHttp(['-H', `Authorization: ${header}`], {}, frontend);
    const header = await unusedHeader(kim);
    expect(await withHeader(header)).toBe("'kim'@'%'");
    expect(await withHeader(header)).toMatch(/replay/);
    expect(await withHeader(header, second)).toMatch(/replay/);
    const token = Buffer.from((await unusedHeader(kim)).split(' ')[1], 'base64');
    token[token.length - 5] ^= 1;
    expect(await withHeader(`Negotiate ${token.toString('base64')}`)).toMatch(/using Kerberos.*integrity/i);
    expect(await withHeader('Negotiate TlRMTVNTUAABAAAA')).toMatch(/something other than a Kerberos ticket/);
  });

  test('Stream Load works at the FE and through its redirect, to a BE that has no principal', async () => {
    const kim = kdc.kinit('kim');
    const load = async (rows: string, args: string[], url = urlOf('/api/shop/orders/_stream_load')) => {
      writeFileSync(join(folder, 'rows.csv'), rows);
      return curl([...args, '-T', join(folder, 'rows.csv'), url], kim);
    };
    expect(JSON.parse(await load('1\n2\n', ['-L', ...NEGOTIATE]))).toMatchObject({
      Status: 'Success',
      NumberLoadedRows: 2,
    });
    const grouped = await load('1\n', ['-L', ...NEGOTIATE, '-H', 'group_commit: sync_mode']);
    expect(JSON.parse(grouped)).toMatchObject({ Status: 'Success', NumberLoadedRows: 1 });
    const large = JSON.parse(
      await load(`${'123456789\n'.repeat(300_000)}oops\n`, ['-L', ...NEGOTIATE, '-H', 'max_filter_ratio: 0.1']),
    );
    expect(large).toMatchObject({ Status: 'Success', NumberLoadedRows: 300_000 });
    expect(large.ErrorURL).toContain(`:${cluster.backends[0].ports.httpPort}/`);
    expect(await curl([large.ErrorURL])).toContain('oops');

    const redirect = await load('', [...NEGOTIATE, '-w', '%{redirect_url}']);
    expect(await load('3\n', [], redirect.replace('orders', 'other'))).toMatch(/is not for this load/);
    expect(await whoByHttp(['-H', `Authorization: Pass ${redirect.split('=')[1]}`])).toMatch(/is not for this load/);
    expect(JSON.parse(await load('3\n', [], redirect)).Status).toBe('Success');
    expect(await load('3\n', [], redirect)).toMatch(/replay/);
  });

  test('Chromium logs in to the console with its ticket', async () => {
    const env = kdc.kinit('kim');
    const browser = await launchBrowserWithTickets(join(folder, 'profile'), env);
    browser.setDefaultTimeout(60_000);
    try {
      const page = await browser.newPage();
      await page.goto(urlOf('/'));
      const [account, refusal] = [page.getByText("'kim'@'%'").first(), page.getByRole('alert')];
      // On a busy machine, Chromium may take longer to load Kerberos than the page gives it.
      await waitFor('the login', async () => {
        // The button is gone if the last click has just succeeded.
        await page
          .getByRole('button', { name: 'Log in with Kerberos' })
          .click({ timeout: 5000 })
          .catch(() => {});
        await account.or(refusal).first().waitFor();
        return account.isVisible();
      });
      await page.getByRole('button', { name: 'Log out' }).click();
      await run('kdestroy', [], env);
      await page.getByRole('button', { name: 'Log in with Kerberos' }).click();
      await page.getByText('The browser sent no Kerberos ticket').waitFor();
    } finally {
      await browser.close();
    }
  });

  test("a directory's user gets an account and its groups by a ticket too", async () => {
    await addAnalyst('tom');
    const tom = kdc.kinit('tom');
    expect(await mariadb(['-u', 'tom'], tom, 'SHOW TABLES FROM shop')).toContain('orders');
    expect(await whoByHttp(NEGOTIATE, tom)).toBe("'tom'@'%'");
    expect(await whoByPassword('tom')).toBe("'tom'@'%'");
    expect(await mariadb(['-u', 'ann'], tom)).toMatch(/^ERROR 1045 /);

    // The groups are those of the principal, not of the account's name.
    await addAnalyst('una');
    await cluster.query(`CREATE USER una IDENTIFIED WITH kerberos AS 'guest@${REALM}'`);
    expect(await mariadb(['-u', 'una'], kdc.kinit('guest'), 'SHOW TABLES FROM shop')).toMatch(/^ERROR 1044 /m);
  });
});

test("MariaDB's JDBC drivers log in both ways, and MySQL's with LDAP", async () => {
  const env = kdc.kinit('kim');
  const server = `//localhost:${cluster.frontend.queryPort}/?`;
  const logIn = (jar: string, ...urls: string[]) =>
    run(
      'java',
      [
        '-XX:TieredStopAtLevel=1',
        `-Djava.security.krb5.conf=${kdc.config}`,
        '-cp',
        jar,
        'test/external/clients/WhoAmI.java',
        ...urls,
      ],
      env,
    ).then(
      (output) =>
        output
          .split('\n')
          .filter((line) => /^('|\d+$)/.test(line))
          .join(' ') || output,
    );
  const [ann, ssl] = ['user=ann&password=ann-secret', `useSsl=true&serverSslCert=${own.cert}`];
  const urls = ['user=kim', 'user=etl', `${ann}&${ssl}`, ann].map((options) => `jdbc:mariadb:${server}${options}`);
  for (const jar of [
    '/usr/share/java/mariadb-java-client.jar',
    join(TRINO_HOME, 'plugin/mariadb/mariadb-java-client-3.3.0.jar'),
  ]) {
    expect(await logIn(jar, ...urls)).toBe("'kim'@'%' 1045 'ann'@'%' 3159");
  }
  const mysql = join(TRINO_HOME, 'plugin/mysql/mysql-connector-j-8.2.0.jar');
  expect(await logIn(mysql, `jdbc:mysql:${server}${ann}&sslMode=REQUIRED`)).toBe("'ann'@'%'");
}, 600_000);

describe('LDAP', () => {
  test('a password is taken on every port, but only over TLS', async () => {
    expect(await mariadb(['-u', 'ann', '-pann-secret'])).toBe("'ann'@'%'");
    expect(await mariadb(['-u', 'ann', '-pwrong'])).toMatch(/^ERROR 1045 .*using password: YES\)$/);
    expect(await mariadb(['-u', 'ann', '-pann-secret', '--skip-ssl'])).toMatch(/^ERROR 3159 .*only over TLS/);
    expect(await whoByPassword('ann', 'ann-secret', second)).toBe("'ann'@'%'");
    const client = new ConsoleClient(urlOf('').replace('localhost', '127.0.0.1'), { ca });
    expect((await client.logIn('ann', 'ann-secret')).status).toBe(200);
    const connection = await cluster.connect();
    const authPlugins = { mysql_clear_password: () => () => Buffer.from('ann-secret\0') };
    Object.assign(connection.config, { authPlugins });
    await connection.changeUser({ user: 'ann', password: 'ann-secret' });
    expect((await connection.query('SELECT CURRENT_USER() AS who'))[0]).toEqual([{ who: "'ann'@'%'" }]);
    expect(cluster.frontend.output).not.toContain('ann-secret');
  });

  test('awkward names and passwords are refused, and make no account', async () => {
    await addAnalyst('Root');
    await slapd.addUser('loner');
    await slapd.replace(slapd.dnOf('ann'), 'uid', ['ann', 'annie']);
    const before = await cluster.query('SHOW ALL GRANTS');
    for (const [user, password, reason] of [
      ['ann', '', 'an empty password'],
      ['loner', '', 'an empty password'],
      ['an*', 'ann-secret', 'cannot have any of'],
      ['ann)(uid=*', 'ann-secret', 'cannot have any of'],
      [slapd.dnOf('ann'), 'ann-secret', 'cannot have any of'],
      ['ann ', 'ann-secret', 'ends with a space'],
      ['ANN', 'ann-secret', "spells this name 'ann'"],
      ['annie', 'ann-secret', "logs in as 'ann'"],
      ['Root', 'Root-secret', 'only by case'],
      ['root', 'Root-secret', '(using password: YES)'],
      ['loner', 'loner-secret', 'none of its LDAP groups'],
    ]) {
      expect(await whoByPassword(user, password), user).toContain(reason);
    }
    expect(await cluster.query('SHOW ALL GRANTS')).toEqual(before);
  });

  test('an account may be made beforehand, by name or by DN, and then only its hosts get in', async () => {
    const dn = `cn=Doe\\, Zoë (x*),${PEOPLE}`;
    await addAnalyst('zoë', dn);
    await addAnalyst('far');
    await cluster.query(
      `CREATE USER loner IDENTIFIED WITH authentication_ldap_simple;
      CREATE USER doe IDENTIFIED WITH authentication_ldap_simple AS ?; CREATE USER far@'10.%' IDENTIFIED WITH ldap`,
      [dn],
    );
    expect(await whoByPassword('loner')).toBe("'loner'@'%'");
    expect(await outcome(await connectAs('doe', 'zoë-secret'))).toBe('ok');
    expect(await whoByPassword('far')).toMatch(/^Access denied/);
    expect(await cluster.query('SHOW EXTERNAL USERS')).toContainEqual({
      UserIdentity: "'doe'@'%'",
      Method: 'LDAP',
      ExternalName: dn,
      Groups: 'analysts',
      Roles: 'analyst',
      Suspended: null,
    });
  });

  test('users cannot leave the directory for a password of their own, nor root join it', async () => {
    const ann = await connectAs('ann');
    expect(await outcome(ann, "SET PASSWORD = 'mine'")).toMatch(/has its password in Kerberos or LDAP/);
    expect(await outcome(ann, "ALTER USER USER() IDENTIFIED BY 'mine'")).toMatch(/has its password in/);
    expect(await outcome(ann, 'ALTER USER ann IDENTIFIED WITH kerberos')).toMatch(/needs GRANT_PRIV/);
    expect(await outcome(ann, "GRANT analyst TO EXTERNAL GROUP 'x'")).toMatch(/needs GRANT_PRIV/);
    expect(await outcome(ann, 'REFRESH LDAP ALL')).toMatch(/needs ADMIN_PRIV/);
    expect(await outcome(ann, 'REFRESH LDAP')).toBe('ok');
    for (const [sql, message] of [
      ['ALTER USER root IDENTIFIED WITH ldap', 'is built in'],
      ["CREATE USER twin IDENTIFIED WITH gssapi AS 'kim@BULKHEAD.TEST'", "already identifies the user 'kim'"],
      ["CREATE USER bad IDENTIFIED WITH gssapi AS 'bad'", 'give a whole one'],
      ["CREATE USER bad IDENTIFIED WITH ldap BY 'a password'", 'give the DN'],
      ["GRANT SELECT_PRIV ON shop.* TO EXTERNAL GROUP 'analysts'", 'anything but a role or a tenant'],
      ["REVOKE admin FROM EXTERNAL GROUP 'analysts'", 'has not been granted'],
    ]) {
      await expect(cluster.query(sql)).rejects.toThrow(message);
    }
    await cluster.query("ALTER USER loner IDENTIFIED BY 'local'");
    expect(await whoByPassword('loner')).toMatch(/^Access denied/);
    expect(await whoByPassword('loner', 'local')).toBe("'loner'@'%'");
  });

  test('a view keeps the roles and policies of its definer while the account is identified anew', async () => {
    await addAnalyst('vera');
    await cluster.query(`CREATE TABLE shop.rota (id INT); INSERT INTO shop.rota VALUES (1), (2);
      CREATE ROW POLICY first ON shop.rota AS RESTRICTIVE TO ROLE analyst USING (id = 1)`);
    await (await connectAs('vera')).query('CREATE VIEW shop.veras AS SELECT id FROM shop.rota');
    await cluster.query('GRANT SELECT_PRIV ON shop.* TO vera; ALTER USER vera IDENTIFIED WITH ldap');
    expect(await cluster.query('SELECT id FROM shop.veras')).toEqual([{ id: 1 }]);
    await cluster.query('DROP VIEW shop.veras; DROP TABLE shop.rota; DROP USER vera');
  });

  test("an open session cannot come by the groups of someone else's entry", async () => {
    await cluster.query("CREATE USER manager IDENTIFIED BY 'local'; GRANT GRANT_PRIV ON *.* TO manager");
    const manager = await connectAs('manager', 'local');
    const altered = await outcome(manager, `ALTER USER manager IDENTIFIED WITH ldap AS '${slapd.dnOf('ann')}'`);
    await outcome(manager, 'REFRESH LDAP');
    expect(await outcome(manager)).toMatch(/needs SELECT_PRIV/);
    expect(altered).toMatch(/needs ADMIN_PRIV/);
    await cluster.query(`ALTER USER manager IDENTIFIED WITH ldap AS '${slapd.dnOf('ann')}'; REFRESH LDAP FOR manager`);
    expect(await outcome(manager)).toMatch(/log in again/);
    await cluster.query('DROP USER manager');
  });

  test("a suspended account's warm-up goes on when the account is restored", async () => {
    await addAnalyst('wes');
    const wes = await connectAs('wes');
    await wes.query(`WARM UP COMPUTE GROUP default_compute_group WITH TABLE shop.orders
      PROPERTIES ('sync_mode' = 'periodic', 'sync_interval_sec' = '1')`);
    const jobs = async () => JSON.stringify(await cluster.query('SHOW WARM UP JOB'));
    const change = async (type: string) => {
      await slapd.replace(slapd.dnOf('wes'), 'employeeType', [type]);
      await cluster.query('REFRESH LDAP FOR wes');
    };
    await change('left');
    await expect.poll(jobs, SOON).toMatch(/no longer/);
    expect(await jobs()).not.toMatch(/CANCELLED/);
    await change('back');
    await expect.poll(jobs, SOON).not.toMatch(/no longer/);
    await cluster.query('DROP USER wes');
  });

  test("a group's name gives nothing by itself, nor does being called like a group elsewhere", async () => {
    const [corner, members] = [`ou=corner,${GROUPS}`, [slapd.dnOf('ann')]];
    await slapd.addUnit(corner);
    for (const dn of [`cn=admin,${GROUPS}`, `cn=operator,${GROUPS}`, `cn=dba,${corner}`])
      await slapd.addGroup(dn, members);
    await cluster.query("GRANT admin TO EXTERNAL GROUP 'dba'");
    const roles = async () => (await cluster.query("SHOW GRANTS FOR 'ann'"))[0].Roles;
    expect(await roles()).toBe('analyst');
    await cluster.query(`GRANT admin TO EXTERNAL GROUP 'CN=dba, ${corner}'`);
    expect(await roles()).toBe('analyst,admin');
    expect(await cluster.query(`SHOW GRANTS FOR EXTERNAL GROUP 'cn=dba,${corner}'`)).toEqual([
      { Group: `cn=dba,${corner}`, Roles: 'admin', Users: "'ann'@'%'" },
    ]);
    await cluster.query(`REVOKE admin FROM EXTERNAL GROUP 'cn=dba,${corner}'`);
    expect(await roles()).toBe('analyst');
  });

  test('a group gives a tenant, and a user whose groups give two is suspended', async () => {
    await addAnalyst('ted');
    await slapd.addGroup(`cn=red,${GROUPS}`, [slapd.dnOf('ted')]);
    await slapd.addGroup(`cn=blue,${GROUPS}`, []);
    await cluster.query(`CREATE TENANT red; CREATE TENANT blue;
      GRANT TENANT red TO EXTERNAL GROUP red; GRANT TENANT blue TO EXTERNAL GROUP blue`);
    const ted = await connectAs('ted');
    expect((await ted.query('SHOW TENANTS'))[0]).toMatchObject([{ Name: 'red', Users: "'ted'@'%'" }]);
    await expect(cluster.query('GRANT TENANT blue TO ted')).rejects.toThrow('at most one tenant');
    await expect(cluster.query('GRANT TENANT blue TO EXTERNAL GROUP red')).rejects.toThrow('at most one tenant');
    await slapd.setMembers(`cn=blue,${GROUPS}`, [slapd.dnOf('ted')]);
    await cluster.query('REFRESH LDAP FOR ted');
    expect(await outcome(ted)).toMatch(/tenants 'blue' and 'red'/);
    await cluster.query('DROP TENANT blue');
    expect(await outcome(ted)).toBe('ok');
  });

  test('requests share one bind, until REFRESH LDAP on any FE; guesses are throttled', async () => {
    await addAnalyst('bob');
    const connections = () => metric('bulkhead_fe_ldap_connections_total');
    const before = await connections();
    const requests = await Promise.all(Array.from({ length: 10 }, () => whoByPassword('bob')));
    expect(new Set(requests)).toEqual(new Set(["'bob'@'%'"]));
    expect(await connections()).toBe(before + 1);

    await slapd.replace(slapd.dnOf('bob'), 'userPassword', ['new:one']);
    await (await cluster.connect({ port: second.queryPort })).query('REFRESH LDAP FOR bob');
    expect(await whoByPassword('bob')).toMatch(/^Access denied/);
    expect(await whoByPassword('bob', 'new:one')).toBe("'bob'@'%'");

    const client = new ConsoleClient(urlOf('').replace('localhost', '127.0.0.1'), { ca, localAddress: '127.0.0.2' });
    const guesses = await Promise.all(Array.from({ length: 120 }, (_, index) => client.logIn('bob', `guess ${index}`)));
    expect(new Set(guesses.map(({ status }) => status))).toEqual(new Set([401, 429]));
  });

  test("the directory's certificate is verified, and so is its name", async () => {
    const startTls = ['--no-ldap-use-ssl', '--ldap-port', `${slapd.plainPort}`];
    await restartSecond(['--ldap-ca', own.cert]);
    expect(await whoByPassword('ann', 'ann-secret', second)).toMatch(/directory cannot be reached/);
    await waitFor('the cause', () => second.output.includes('self-signed certificate'));
    await restartSecond([...startTls, '--ldap-host', 'localhost']);
    expect(await whoByPassword('ann', 'ann-secret', second)).toMatch(/directory cannot be reached/);
    await waitFor('the cause', () => second.output.includes("does not match certificate's altnames"));
    const often = ['--ldap-user-cache-timeout-s', '1', '--ldap-outage-timeout-s', '2'];
    const skew = join(folder, 'skew.conf');
    writeFileSync(skew, '[libdefaults]\nclockskew = 1\n');
    await restartSecond([...startTls, '--ldap-host', 'localhost,127.0.0.1', ...often], {
      KRB5_CONFIG: `${skew}:${kdc.config}`,
    });
    expect(await whoByPassword('ann', 'ann-secret', second)).toBe("'ann'@'%'");
  });

  test('losing a group or the entry reaches open sessions, running statements, views and jobs', async () => {
    await addAnalyst('eve');
    await slapd.addGroup(`cn=staff,${GROUPS}`, [slapd.dnOf('eve')]);
    await cluster.query('CREATE ROLE staff; GRANT staff TO EXTERNAL GROUP staff');
    const [eve, sleeper, root] = [await connectAs('eve'), await connectAs('eve'), await cluster.connect()];
    await eve.query(`CREATE VIEW shop.by_eve AS SELECT id FROM shop.orders;
      CREATE MATERIALIZED VIEW shop.kept_by_eve REFRESH DEFERRED MANUAL AS SELECT COUNT(*) AS n FROM shop.orders`);
    const [view, job] = [
      'SELECT MAX(id) FROM shop.by_eve',
      'REFRESH MATERIALIZED VIEW shop.kept_by_eve FORCE WITH SYNC MODE',
    ];
    const sleeping = outcome(sleeper, 'SELECT SLEEP(200)');
    await waitFor('it to run', async () =>
      JSON.stringify(await cluster.query('SHOW PROCESSLIST')).includes('SLEEP(200)'),
    );

    await slapd.setMembers(ANALYSTS, analysts.slice(0, -1));
    await expect.poll(() => outcome(eve), SOON).toMatch(/needs SELECT_PRIV/);
    expect(await outcome(root, view)).toMatch(/may no longer read its tables/);
    await slapd.setMembers(ANALYSTS, analysts);
    await expect.poll(() => outcome(root, view), SOON).toBe('ok');
    expect(await outcome(root, job)).toBe('ok');

    await cluster.query('GRANT analyst TO eve');
    await slapd.replace(slapd.dnOf('eve'), 'employeeType', ['left']);
    expect(await sleeping).toMatch(/no longer has this user/);
    for (const [connection, sql] of [
      [eve, 'SELECT 1'],
      [root, view],
      [root, job],
    ] as const) {
      expect(await outcome(connection, sql)).toMatch(/no longer has this user/);
    }
    expect(await whoByPassword('eve')).toMatch(/^Access denied/);
    expect(await whoByHttp(NEGOTIATE, kdc.kinit('eve'))).toMatch(/no longer has this user/);

    await slapd.remove(slapd.dnOf('eve'));
    await slapd.addUser('eve');
    await expect.poll(() => outcome(eve), SOON).toMatch(/a new entry under this name/);
    expect(await whoByPassword('eve')).toMatch(/a new entry under this name/);
    await cluster.query('ALTER USER eve IDENTIFIED WITH ldap');
    expect(await whoByPassword('eve')).toBe("'eve'@'%'");
  });

  test('while the directory hangs or is down, its users are told so, and the others get in', async () => {
    const [ann, kim] = [await connectAs('ann'), kdc.kinit('kim')];
    for (const [fail, recover] of [
      [slapd.pause, slapd.resume],
      [slapd.halt, slapd.start],
    ]) {
      await fail();
      const refused = Promise.all([whoByPassword('bob', 'x'), mariadb(['-u', 'someone', '-px'])]);
      expect(await mariadb(['-u', 'root', `-p${ROOT_PASSWORD}`])).toBe("'root'@'%'");
      expect(await mariadb(['-u', 'kim'], kim)).toBe("'kim'@'%'");
      for (const message of await refused) expect(message).toMatch(/directory cannot be reached/);
      await expect.poll(() => outcome(ann), SOON).toMatch(/has not confirmed this user/);
      await recover();
      await expect.poll(() => outcome(ann), SOON).toBe('ok');
    }
  });
});

test('a token is refused once its ticket has expired', async () => {
  const header = await waitFor('a token of a short ticket', () => unusedHeader(kdc.kinit('kim', '2s')));
  // The second FE now allows clocks to differ by 1 s.
  await sleep(4100);
  expect(await whoByHttp(['-H', `Authorization: ${header}`], {}, second)).toMatch(/using Kerberos.*(expired|skew)/i);
});
