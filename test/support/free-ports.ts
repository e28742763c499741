import { once } from 'node:events';
import { createServer } from 'node:net';

/** All below those that the kernel gives to port 0 and to clients, since a JVM may take many seconds to bind its own. */
const FIRST_PORT = 11_000;
const PORT_COUNT = 20_000;
/** Each process starts at a place of its own, so that two test files do not find the same port free. */
const PORTS_PER_PROCESS = 50;
let place = process.pid * PORTS_PER_PROCESS;

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  await once(server.close(), 'close');
  return true;
}

/** For a server that cannot be told to choose its own. */
export async function freePorts(count: number): Promise<number[]> {
  const ports: number[] = [];
  while (ports.length < count) {
    const port = FIRST_PORT + (place++ % PORT_COUNT);
    if (await isFree(port)) ports.push(port);
  }
  return ports;
}
