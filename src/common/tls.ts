/** PEM contents. A process that has them serves all of its ports, and calls its peers, over TLS. */
export interface Tls {
  cert: Buffer;
  key: Buffer;
  /** Who signed the peers' certificates. The usual public authorities by default. */
  ca?: Buffer;
}
