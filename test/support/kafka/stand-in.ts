import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { freePorts } from '../free-ports.ts';
import { TRINO_HOME } from '../trino.ts';

export const KAFKA_LOGIN = { user: 'reader', password: 'kafka-password' };
const LIBRARIES = `${TRINO_HOME}/plugin/kafka/*`;

export interface BatchOptions {
  partition?: number;
  codec?: string;
  /** Makes it part of this producer's open transaction. */
  producer?: number;
  timeMs?: number;
}

/** Broker.java, for what librdkafka's mock lacks: transactions, TLS, SASL, expiry, new partitions and a restart. */
export class StandInBroker {
  readonly #folder = mkdtempSync(join(tmpdir(), 'bulkhead-kafka-'));
  /** What a restart replays. */
  readonly #commands: string[] = [];
  #ports: number[] = [];
  #running: { child: ChildProcessWithoutNullStreams; answers: AsyncIterator<string> } | undefined;

  static async start(): Promise<StandInBroker> {
    const broker = new StandInBroker();
    const run = (command: string, ...more: string[]) => {
      const [program, ...words] = command.split(' ') as [string];
      execFileSync(program, [...words, ...more], { cwd: broker.#folder, stdio: 'pipe' });
    };
    run(
      'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1 -out cert -keyout key',
    );
    run(`openssl pkcs12 -export -in cert -inkey key -out store -passout pass:${KAFKA_LOGIN.password}`);
    run('javac -J-XX:TieredStopAtLevel=1 -proc:none -d . -cp', LIBRARIES, join(import.meta.dirname, 'Broker.java'));
    broker.#ports = await freePorts(3);
    await broker.restart();
    return broker;
  }

  address(protocol: 'PLAINTEXT' | 'SSL' | 'SASL_SSL' = 'PLAINTEXT'): string {
    return `127.0.0.1:${this.#ports[['PLAINTEXT', 'SSL', 'SASL_SSL'].indexOf(protocol)]}`;
  }

  /** The broker's, which it also takes from a client. */
  pem(part: 'cert' | 'key'): string {
    return readFileSync(join(this.#folder, part), 'utf8');
  }

  /** Also adds partitions to a topic that exists. */
  createTopic(topic: string, partitions = 1): Promise<void> {
    return this.command(`create ${topic} ${partitions - 1}`);
  }

  /** One batch. Null is a tombstone. */
  append(topic: string, values: (string | Buffer | null)[], options: BatchOptions = {}): Promise<void> {
    const { partition = 0, codec = 'none', producer = -1, timeMs = Date.now() } = options;
    const words = values.map((value) => (value === null ? '-' : Buffer.from(value).toString('base64')));
    return this.command(`append ${topic} ${partition} ${codec} ${producer} ${timeMs} ${words.join(' ')}`);
  }

  /** As Broker.obey reads it. One that is given while the broker is down takes effect at its restart. */
  async command(line: string): Promise<void> {
    this.#commands.push(line);
    await this.#send(line);
  }

  async kill(): Promise<void> {
    const child = this.#running?.child;
    this.#running = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  async restart(): Promise<void> {
    await this.kill();
    const flags = [
      '-XX:TieredStopAtLevel=1',
      '-XX:+UseSerialGC',
      `-Djava.io.tmpdir=${this.#folder}`,
      '-cp',
      `.:${LIBRARIES}`,
    ];
    const child = spawn('java', [...flags, 'Broker', 'store', ...this.#ports.map(String)], { cwd: this.#folder });
    child.stderr.pipe(process.stderr);
    child.stdin.on('error', () => {});
    this.#running = { child, answers: createInterface(child.stdout)[Symbol.asyncIterator]() };
    await Promise.all([...this.#commands, 'listen'].map((line) => this.#send(line)));
  }

  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #send(line: string): Promise<void> {
    this.#running?.child.stdin.write(`${line}\n`);
    await this.#running?.answers.next();
  }
}
