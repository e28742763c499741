import { type ChannelCredentials, type ChannelOptions, Client, connectivityState } from '@grpc/grpc-js';
import { CHANNEL_OPTIONS } from './wire.ts';

const CLIENT_OPTIONS: ChannelOptions = {
  ...CHANNEL_OPTIONS,
  'grpc.enable_retries': 0,
  // Cluster traffic never goes through the proxy that the environment names for the object store.
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  // Otherwise a new channel would share another lane's connection, or inherit one that has failed.
  'grpc.use_local_subchannel_pool': 1,
};

/** One connection to another process. */
export class Connection {
  readonly client: Client;
  #isClosed = false;
  #runningCalls = 0;

  constructor(address: string, credentials: ChannelCredentials, isTunnel: boolean) {
    // The scheme is spelled out, so that no address can name another, such as a Unix socket.
    const target = `dns:${address}`;
    const tunnel = isTunnel ? { 'grpc.http_connect_target': target } : {};
    this.client = new Client(target, credentials, { ...CLIENT_OPTIONS, ...tunnel });
  }

  /** It then refuses calls until its back-off ends, even when the peer is already back. */
  get hasFailed(): boolean {
    return this.client.getChannel().getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE;
  }

  /** Each is paired with a `release`. */
  hold(): void {
    this.#runningCalls++;
  }

  release(): void {
    if (--this.#runningCalls === 0 && this.#isClosed) this.client.close();
  }

  /** Takes effect once running calls have ended: on a closed client, the next keep-alive ping would drop them. */
  close(): void {
    this.#isClosed = true;
    if (this.#runningCalls === 0) this.client.close();
  }
}
