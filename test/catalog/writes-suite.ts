import { afterAll, beforeAll, expect, test } from 'vitest';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { nextId } from '../../src/fe/catalog/revisions.ts';
import { sendAhead } from '../../src/fe/catalog/send-ahead.ts';

/** How writes meet reads and each other, on any database. */
export function writesSuite(location: () => string | Promise<string>) {
  let catalog: Catalog;
  beforeAll(async () => {
    catalog = await Catalog.open(connect(await location()));
  });
  afterAll(() => catalog.close());

  test('writes that wait together share a commit, and one that fails takes no other with it', async () => {
    const commits = async () => (await catalog.read((tx) => tx.selectFrom('history').selectAll().execute())).length;
    const before = await commits();
    const add = (tx, name: string) => sendAhead(tx, tx.insertInto('global_variables').values({ name, value: '' }));
    const outcomes = await Promise.allSettled([
      catalog.write([], (tx) => add(tx, 'w0')),
      catalog.write([], (tx) => add(tx, 'w1').then(() => Promise.reject(new Error('no')))),
      catalog.write([], (tx) => add(tx, 'w2')),
      catalog.write([], (tx) => add(tx, 'w3').then(() => add(tx, 'w2'))),
      catalog.write([], (tx) => add(tx, 'w4')),
    ]);
    expect(outcomes.map(({ status }) => status === 'fulfilled')).toEqual([true, false, true, false, true]);
    expect((await commits()) - before).toBe(2);
    const added = await catalog.write([], (tx) =>
      tx.deleteFrom('global_variables').where('name', 'like', 'w_').returning('name').execute(),
    );
    expect(added.map(({ name }) => name).sort()).toEqual(['w0', 'w2', 'w4']);
  });

  test('a read does not wait for a write, and sees none of it', async () => {
    const counter = () => catalog.read((tx) => tx.selectFrom('cluster').select('counter').executeTakeFirstOrThrow());
    const before = await counter();
    const during = await catalog.write([], (tx) => nextId(tx).then(() => catalog.refresh().then(counter)));
    expect(during).toEqual(before);
    expect(await counter()).not.toEqual(before);
  });
}
