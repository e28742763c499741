/** The protected service of the benchmark of neighbours: lookups by key, from a client that costs next to nothing. */
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { amountOf } from './data.ts';
import type { Rig } from './rig.ts';

export const ACCOUNT_ROWS = 1_000_000;
export const LOOKUPS_PER_SECOND = 200;

const HEADER_BYTES = 4;
const [QUERY, ERROR] = [0x03, 0xff];
/** The number of columns, the column and its end, the row, and the end. */
const [ROW_PACKET, REPLY_PACKETS] = [3, 5];

function payloadsOf(bytes: Buffer): Buffer[] {
  const payloads: Buffer[] = [];
  for (let at = 0; at + HEADER_BYTES <= bytes.length; ) {
    const end = at + HEADER_BYTES + bytes.readUIntLE(at, 3);
    if (end <= bytes.length) payloads.push(bytes.subarray(at + HEADER_BYTES, end));
    at = end;
  }
  return payloads;
}

export class LookupClient {
  readonly #socket: Socket;
  #received: Buffer = Buffer.alloc(0);
  #onReply: (payloads: Buffer[]) => void = () => {};
  #id = 0;

  private constructor(socket: Socket) {
    this.#socket = socket;
    socket.removeAllListeners('data').on('data', (bytes: Buffer) => {
      this.#received = Buffer.concat([this.#received, bytes]);
      const payloads = payloadsOf(this.#received);
      if (payloads.length < REPLY_PACKETS && payloads[0]?.[0] !== ERROR) return;
      this.#received = Buffer.alloc(0);
      this.#onReply(payloads);
    });
  }

  /** mysql2 logs in, and then gives up its socket. */
  static async connect(rig: Rig, group: string): Promise<LookupClient> {
    const client = await rig.cluster.connect({ database: `bench@${rig.computeGroup}` });
    await client.query(`SET resource_group = '${group}'`);
    return new LookupClient((client as unknown as { connection: { stream: Socket } }).connection.stream);
  }

  async lookUp(): Promise<void> {
    this.#id = (this.#id + 618_033) % ACCOUNT_ROWS;
    const packet = Buffer.from(`     SELECT amount FROM accounts WHERE id = ${this.#id}`);
    packet.writeUInt32LE(packet.length - HEADER_BYTES);
    packet[HEADER_BYTES] = QUERY;
    const payloads = await new Promise<Buffer[]>((resolve) => {
      this.#onReply = resolve;
      this.#socket.write(packet);
    });
    if (payloads[ROW_PACKET]?.toString('latin1', 1) === String(amountOf(this.#id))) return;
    throw new Error(`The lookup of ${this.#id} gave: ${payloads.join(' ')}`);
  }

  /** Gives every latency, in ms. A lookup that an earlier one has held up is timed from when it was due. */
  async measure(seconds: number): Promise<number[]> {
    const latencies: number[] = [];
    const firstMs = performance.now();
    for (let index = 0; index < seconds * LOOKUPS_PER_SECOND; index++) {
      let startMs = firstMs + (1000 * index) / LOOKUPS_PER_SECOND;
      if (performance.now() < startMs) {
        await sleep(startMs - performance.now());
        startMs = performance.now();
      }
      await this.lookUp();
      latencies.push(performance.now() - startMs);
    }
    return latencies;
  }
}
