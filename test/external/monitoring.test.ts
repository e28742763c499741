/** deploy/monitoring, run by Debian's Prometheus against a real cluster. */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { endChild } from '../../src/cli/child.ts';
import { METRICS_TOKEN, scrape, startExercisedCluster } from '../monitoring/exercise.ts';
import type { TestCluster } from '../support/cluster.ts';
import { freePorts } from '../support/free-ports.ts';
import { waitFor } from '../support/wait.ts';

const FOLDER = 'deploy/monitoring';
/** What only a fault produces. */
const UNSEEN_VALUES = ['kind="retry"', 'limit="backend_memory"'];

const dashboard = JSON.parse(readFileSync(join(FOLDER, 'dashboard.json'), 'utf8'));

let cluster: TestCluster;
let prometheus: ChildProcess;
let url: string;
/** Every query is asked as of this moment, since one slow scrape empties its target's series until the next. */
let time: string;

function promtool(words: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync('promtool', words, { input, encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}

async function api(path: string, parameters: Record<string, string> = {}) {
  const reply = await (await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
  expect(reply, parameters.query).toMatchObject({ status: 'success' });
  return reply.data;
}

/** The labels of each series of the result. */
async function evaluate(expression: string): Promise<Record<string, string>[]> {
  const query = expression.replaceAll('$__rate_interval', '1m').replace(/\$\w+/g, '.+');
  return (await api('query', { query, time })).result.map(({ metric }) => metric);
}

/** Each metric that it reads must exist, with each label that it matches, groups or joins by. Gives the first's labels. */
async function checkNames(expression: string): Promise<string[]> {
  const clauses = /\b(?:by|on|ignoring) \((.*?)\)/g;
  const grouping = [...expression.matchAll(clauses)].flatMap(([, labels]) => labels.split(', '));
  const bare = expression.replace(clauses, '').replace(/\[.*?\]/g, '');
  const selectors = [...bare.matchAll(/\b(?!and\b)([a-z_]+)\b(?! *\()(?:{(.*?)})?/g)];
  const labels: string[][] = [];
  for (const [, name, matchers] of selectors) {
    const [series = {}] = await evaluate(name);
    labels.push(Object.keys(series));
    expect(labels.at(-1), `${name} in ${expression}`).toEqual(expect.arrayContaining(['instance', ...grouping]));
    for (const [matcher, label] of matchers?.matchAll(/(\w+)[=!~]+".*?"/g) ?? []) {
      expect(series, `${name} in ${expression}`).toHaveProperty(label);
      if (!UNSEEN_VALUES.includes(matcher)) expect(await evaluate(`${name}{${matcher}}`), matcher).not.toEqual([]);
    }
  }
  expect(labels, expression).not.toEqual([]);
  return labels[0];
}

beforeAll(async () => {
  cluster = await startExercisedCluster({ BULKHEAD_METRICS_TOKEN: METRICS_TOKEN });
  writeFileSync(join(cluster.folder, 'bulkhead-metrics-token'), `${METRICS_TOKEN}\n`);
  const config = readFileSync(join(FOLDER, 'prometheus.yml'), 'utf8')
    .replaceAll('15s', '500ms')
    .replace(':8030', `:${cluster.frontend.ports.httpPort}`)
    .replace(':8040"', `:${cluster.backends[0].ports.httpPort}"`);
  writeFileSync(join(cluster.folder, 'prometheus.yml'), config);
  copyFileSync(join(FOLDER, 'alerts.yml'), join(cluster.folder, 'alerts.yml'));
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  url = `http://${address}`;
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=tsdb', `--web.listen-address=${address}`];
  prometheus = spawn('prometheus', flags, { cwd: cluster.folder, stdio: 'ignore' });
  const scrapedTwice = async () => {
    // No scrape that began by then is still under way.
    [, time] = (await api('query', { query: 'min(timestamp(up))' })).result[0].value;
    return (await evaluate('rate(bulkhead_ready[1m]) and bulkhead_ready')).length === 2;
  };
  await waitFor('Prometheus to scrape both', () => scrapedTwice().catch(() => false));
});
afterAll(async () => {
  if (prometheus) await endChild(prometheus, 'SIGKILL');
  await cluster?.stop();
});

test('promtool accepts the metrics of an FE and a BE', async () => {
  for (const server of [cluster.frontend, cluster.backends[0]]) promtool(['check', 'metrics'], await scrape(server));
});

test('promtool accepts the example and the rules, and each alert fires when it should', () => {
  promtool(['check', 'config', join(cluster.folder, 'prometheus.yml')]);
  promtool(['check', 'rules', join(FOLDER, 'alerts.yml')]);
  promtool(['test', 'rules', 'test/monitoring/alerts.test.yml']);
});

test('every alert uses real metrics and labels, and is tested and documented', async () => {
  const rules = (await api('rules')).groups.flatMap((group) => group.rules);
  expect(rules).not.toEqual([]);
  for (const { name, query, annotations } of rules) {
    const labels = await checkNames(query);
    const kept = /^\w+ by \((.*?)\)/.exec(query)?.[1].split(', ') ?? labels;
    for (const [, label] of annotations.summary.matchAll(/\$labels\.(\w+)/g)) expect(kept, name).toContain(label);
    for (const file of ['test/monitoring/alerts.test.yml', 'docs/monitoring.md']) {
      expect(readFileSync(file, 'utf8')).toContain(name);
    }
  }
});

test('every panel and variable of the dashboard has data, with the labels that it shows', async () => {
  const targets = dashboard.panels.flatMap((panel) => panel.targets ?? []);
  for (const { query } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, expr, label] = /^label_values\((.*), (\w+)\)$/.exec(query) ?? [];
    targets.push({ expr, legendFormat: `{{${label}}}` });
  }
  for (const { expr, legendFormat = '' } of targets) {
    await checkNames(expr);
    const [series] = await evaluate(expr);
    expect(series, expr).toBeDefined();
    for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) expect(series, expr).toHaveProperty(label);
  }
});

test('the check of names notices a wrong metric, label or value', async () => {
  for (const wrong of ['sum(bulkhead_none)', 'sum by (none) (up)', 'up{none!="x"}', 'up{job="none"}']) {
    await expect(checkNames(wrong)).rejects.toThrow();
  }
});
