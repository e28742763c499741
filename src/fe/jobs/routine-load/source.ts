/** The properties after FROM KAFKA. */
import { createSecureContext } from 'node:tls';
import { BulkheadError, invalid, messageOf } from '../../../common/errors.ts';
import type { KafkaTopic, KafkaTopic_Tls, SurveyRequest_Start as Start } from '../../../generated/kafka.ts';
import { Options } from '../../query/external/options.ts';
import { SECRET_NAME } from '../../sql/syntax-error.ts';
import { parseDateTime, toMicros } from '../../sql/typing/calendar.ts';
import { timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import type { Secrets } from '../../state/secrets.ts';
import { brokerList } from '../../state/session/endpoint-list.ts';
import type { Execution } from '../../state/session/execution.ts';
import { flag, oneOf } from '../../state/session/variable-kinds.ts';
import type { Properties, Spec } from './spec.ts';

export const BEGINNING: Start = { timeMs: -2 };
const END: Start = { timeMs: -1 };

export interface Source {
  topic: KafkaTopic;
  /** Undefined for all, and those that are added later. */
  partitions: number[] | undefined;
  /** Where to start in those that were given a place, and in the others. */
  starts: Record<number, Start>;
  defaultStart: Start;
  consumerGroup: string;
}

const listOf = (text: string): string[] => text.split(',').map((item) => item.trim());

function parseStart(text: string, zoneName: string): Start {
  if (/^\d{1,15}$/.test(text)) return { offset: Number(text) };
  if (/^OFFSET_(BEGINNING|END)$/i.test(text)) return /END$/i.test(text) ? END : BEGINNING;
  const time = parseDateTime(text);
  if (!time) throw invalid(`'${text}' is no offset: give a number, OFFSET_BEGINNING, OFFSET_END or a time`);
  const [local, zone] = [toMicros(time), timeZoneNamed(zoneName)];
  const shiftAt = (utc: bigint): bigint => wallClock(zone, utc) - utc;
  return { timeMs: Math.max(0, Number((local - shiftAt(local - shiftAt(local))) / 1000n)) };
}

function readTls(options: Options): KafkaTopic_Tls {
  for (const part of ['ca', 'certificate', 'key']) {
    if (!options.has(`property.ssl.${part}.location`)) continue;
    throw invalid(`A job reads no file; put the file's text in 'property.ssl.${part}.pem'`);
  }
  const read = (name: string): string => options.text(`property.ssl.${name}`) ?? '';
  const tls = {
    ca: read('ca.pem'),
    certificate: read('certificate.pem'),
    key: read('key.pem'),
    keyPassword: read('key.password'),
    skipCertificateCheck: !options.value('property.enable.ssl.certificate.verification', flag(true)),
    skipHostCheck: options.value('property.ssl.endpoint.identification.algorithm', oneOf('https', 'none')) === 'none',
  };
  if (tls.ca && !tls.ca.includes('CERTIFICATE-----')) throw invalid("'property.ssl.ca.pem' holds no PEM certificate");
  if (!tls.certificate !== !tls.key)
    throw invalid("Give both 'property.ssl.certificate.pem' and 'property.ssl.key.pem', or neither");
  return tls;
}

/** Takes a millisecond or more, so it is not done for each task. */
export function checkCertificate({ tls }: KafkaTopic): void {
  try {
    if (tls?.key) createSecureContext({ cert: tls.certificate, key: tls.key, passphrase: tls.keyPassword });
  } catch (error) {
    throw invalid(`The client's certificate and key cannot be used: ${messageOf(error)}`);
  }
}

function required(options: Options, name: string): string {
  const value = options.text(name);
  if (value) return value;
  throw invalid(`The property '${name}' is needed`);
}

function readTopic(options: Options): KafkaTopic {
  const brokers = brokerList.parse(required(options, 'kafka_broker_list'));
  if (!brokers) throw invalid(`'kafka_broker_list' must be ${brokerList.expected}`);
  const name = required(options, 'kafka_topic');
  if (!/^[\w.-]{1,249}$/.test(name)) throw invalid("'kafka_topic' must be the name of one topic");
  const protocol = options.value('property.security.protocol', oneOf('PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'));
  const mechanisms = oneOf('PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512');
  const readSasl = () => ({
    mechanism: options.value('property.sasl.mechanism', mechanisms, 'property.sasl.mechanisms'),
    username: required(options, 'property.sasl.username'),
    password: required(options, 'property.sasl.password'),
  });
  options.value('property.isolation.level', oneOf('read_committed'));
  return {
    brokers: listOf(brokers),
    name,
    clientId: options.text('property.client.id') || 'bulkhead',
    tls: protocol.endsWith('SSL') ? readTls(options) : undefined,
    sasl: protocol.startsWith('SASL') ? readSasl() : undefined,
  };
}

export function readSource(properties: Properties, zoneName: string): Source {
  const options = new Options(Object.entries(properties));
  const topic = readTopic(options);
  const [listed, offsets] = [options.text('kafka_partitions'), options.text('kafka_offsets')];
  const partitions = listed ? listOf(listed).map((text) => (/^\d{1,9}$/.test(text) ? Number(text) : -1)) : undefined;
  if (partitions && (partitions.includes(-1) || new Set(partitions).size < partitions.length)) {
    throw invalid("'kafka_partitions' must be different numbers with commas between");
  }
  const places = offsets ? listOf(offsets).map((text) => parseStart(text, zoneName)) : [];
  if (offsets && places.length !== partitions?.length)
    throw invalid("'kafka_offsets' needs one entry for each of 'kafka_partitions'");
  const fallback = options.text('property.kafka_default_offsets', 'kafka_default_offsets');
  const source = {
    topic,
    partitions,
    starts: Object.fromEntries(places.map((start, index) => [partitions?.[index], start])),
    defaultStart: fallback ? parseStart(fallback.trim(), zoneName) : END,
    consumerGroup: options.text('property.group.id') ?? '',
  };
  if (source.defaultStart.offset !== undefined)
    throw invalid("'kafka_default_offsets' cannot be a number; use 'kafka_offsets'");
  options.refuseUnread('Kafka with this security.protocol');
  return source;
}

export function requireAllowedBrokers(
  { brokers }: KafkaTopic,
  { access, globals }: Pick<Execution, 'access' | 'globals'>,
): void {
  const allowed = listOf(globals.get('kafka_allowed_brokers'));
  const barred = brokers.filter((broker) => !access.isAdmin && !allowed.includes(broker)).join();
  if (!barred) return;
  const remedy = `An administrator can add to the list in: SET GLOBAL kafka_allowed_brokers = '${barred}'`;
  throw new BulkheadError('PRIVILEGE_DENIED', `Access denied to the Kafka broker ${barred}. ${remedy}`);
}

export async function sealSource(properties: Properties, secrets: Secrets): Promise<Pick<Spec, 'source' | 'sealed'>> {
  const [source, sealed]: [Properties, Properties] = [{}, {}];
  for (const [name, value] of Object.entries(properties)) {
    if (SECRET_NAME.test(name)) sealed[name] = await secrets.seal(value);
    else source[name] = value;
  }
  return { source, sealed };
}

export async function openSource(
  { source, sealed }: Pick<Spec, 'source' | 'sealed'>,
  secrets: Secrets,
): Promise<Properties> {
  const opened = { ...source };
  for (const [name, value] of Object.entries(sealed)) opened[name] = await secrets.open(value, name);
  return opened;
}
