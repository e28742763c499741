import { execFileSync, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { freePorts } from '../free-ports.ts';

/** librdkafka's mock of three brokers, or the real ones in KAFKA_BROKERS, which must create topics of 4 partitions on demand. */
export async function startBrokers() {
  let [address, stop] = [process.env.KAFKA_BROKERS, (): void => {}];
  if (!address) {
    // The mock takes the place of the broker that is named.
    const unused = `127.0.0.1:${(await freePorts(1))[0]}`;
    const host = spawn('kcat', ['-P', '-b', unused, '-t', 'idle', '-X', 'test.mock.num.brokers=3']);
    stop = () => void host.kill('SIGKILL');
    for await (const line of createInterface(host.stderr)) {
      address = /replaced with (\S+)/.exec(line)?.[1];
      if (address) break;
    }
    host.stderr.resume();
  }
  const kcat = (flags: string[], input = ''): string =>
    execFileSync('kcat', ['-b', address as string, ...flags], { input, encoding: 'utf8', stdio: 'pipe' });
  return {
    address: address as string,
    stop,
    kcat,
    produce: (topic: string, partition: number, values: string[], codec = 'none') =>
      kcat(['-P', '-t', topic, '-p', `${partition}`, '-z', codec, '-D', '\x1e'], values.join('\x1e')),
  };
}
