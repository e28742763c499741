import { expect, test } from 'vitest';
import { boundBytes, boundValue } from '../../src/common/iceberg/bounds.ts';
import { encodeEntry, readManifest, writeManifest } from '../../src/common/iceberg/manifests.ts';
import { parseIcebergJson } from '../../src/common/iceberg/metadata.ts';
import { fromIcebergType, toIcebergType } from '../../src/common/iceberg/types.ts';
import { arrayType, decimalType, mapType, simpleType, structType } from '../../src/common/types.ts';

test.each([
  ['boolean', 1n, '01'],
  ['int', -2n, 'feffffff'],
  ['timestamp', 258n, '0201000000000000'],
  ['decimal(9, 2)', 0n, '00'],
  ['decimal(9, 2)', 127n, '7f'],
  ['decimal(9, 2)', 128n, '0080'],
  ['decimal(9, 2)', -128n, '80'],
  ['decimal(9, 2)', -129n, 'ff7f'],
  ['float', 1, '0000803f'],
  ['string', 'é', 'c3a9'],
])('a bound of type %s, %s', (type, value, hex) => {
  expect(boundBytes(value, type).toString('hex')).toBe(hex);
  expect(boundValue(Buffer.from(hex, 'hex'), type)).toBe(value);
});

test('members are numbered as the Parquet writer numbers them', () => {
  const type = structType(['a', 'b'], [arrayType(decimalType(9, 2)), mapType(simpleType('STRING'), simpleType('INT'))]);
  const converted = toIcebergType(type, 7);
  expect(JSON.stringify(converted).match(/\d{7}/g)).toEqual(['1007001', '1007002', '1007003', '1007004', '1007005']);
  expect(fromIcebergType(converted)).toEqual(type);
});

test('snapshot ids keep their digits', () => {
  expect(parseIcebergJson('{"a\\" 9007199254740993":[9007199254740993,-1,0.12345678901234567]}')).toEqual({
    'a" 9007199254740993': ['9007199254740993', -1, 0.12345678901234566],
  });
});

test('a string that never ends is refused, however many quotes it holds', () => {
  expect(() => parseIcebergJson(`{"a":"${'\\"'.repeat(500_000)}`)).toThrow(SyntaxError);
});

test('large entries come one at a time, and a huge one is refused', async () => {
  const stepsOf = async (...lengths: number[]) => {
    const file = { content: 0, file_path: 'k', file_format: '', partition: {}, record_count: 1, file_size_in_bytes: 9 };
    const entries = lengths.map((length) =>
      encodeEntry({ status: 1, snapshot_id: null, data_file: { ...file, split_offsets: Array(length).fill(4) } }),
    );
    const bytes = await writeManifest(entries, 'data', { type: 'struct', 'schema-id': 0, fields: [] });
    const steps: number[] = [];
    for await (const some of readManifest(bytes, 'm.avro')) steps.push(some.length);
    return steps;
  };
  expect(await stepsOf(30_000, 30_000, ...Array(65).fill(1))).toEqual([1, 1, 64, 1]);
  await expect(stepsOf(300_000)).rejects.toThrow('m.avro: a record has more than');
});

test('a manifest reads back, and any damage to it ends in a result or an error that names it', async () => {
  const data_file = {
    content: 0,
    file_path: 's3://b/k',
    file_format: 'PARQUET',
    partition: {},
    record_count: 2 ** 40,
    file_size_in_bytes: 9,
    split_offsets: [4],
  };
  const entry = encodeEntry({ status: 1, snapshot_id: null, data_file });
  const write = (bytes: Buffer) => writeManifest([bytes], 'data', { type: 'struct', 'schema-id': 0, fields: [] });
  const read = async (bytes: Buffer) => {
    for await (const block of readManifest(bytes, 'm.avro')) return block;
  };
  const whole = await write(entry);
  expect(await read(whole)).toMatchObject([{ data_file: { record_count: 2n ** 40n, split_offsets: [4n] } }]);
  await expect(read(whole.subarray(0, -1))).rejects.toThrow('m.avro');
  const hugeCount = Buffer.from('02feffffffff7f', 'hex');
  for (let at = 0; at < entry.length; at++) {
    const damaged = await write(Buffer.concat([entry.subarray(0, at), hugeCount]));
    await read(damaged).catch((error) => expect(error.message).toContain('m.avro'));
  }
});
