import type { Socket } from 'node:net';
import { addon } from './addon.ts';

interface SocketFunctions {
  copyDescriptor(descriptor: number): number;
  hangUp(descriptor: number): void;
}

export type WithHandle = { _handle: { fd: number } | null };

/** -1 once it is destroyed. */
export const descriptorOf = (socket: Socket): number => (socket as unknown as WithHandle)._handle?.fd ?? -1;

/** Node cannot send a socket to another thread, but that can make its own from this. */
export const copyDescriptor = (socket: Socket): number => addon<SocketFunctions>().copyDescriptor(descriptorOf(socket));

/** Ends the connection for every thread that has it. */
export function hangUp(socket: Socket): void {
  if (!socket.destroyed) addon<SocketFunctions>().hangUp(descriptorOf(socket));
}
