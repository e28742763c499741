import type { Variable } from './variable-kinds.ts';

/** Scheme, host and port. With no scheme it is HTTPS. Undefined if the text holds anything more. */
export function originOf(endpoint: string): string | undefined {
  const text = endpoint.includes('://') ? endpoint : `https://${endpoint}`;
  return /^https?:\/\/[\w.:[\]-]+\/?$/i.test(text) && URL.canParse(text) ? new URL(text).origin : undefined;
}

export const brokerList: Variable<string> = {
  initial: '',
  expected: 'a list of host:port with commas between',
  parse(list) {
    const brokers = list.toLowerCase().match(/[^,\s]+/g) ?? [];
    return brokers.every((broker) => /^([\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/.test(broker)) ? brokers.join() : undefined;
  },
};

export const endpointList: Variable<string> = {
  initial: '',
  expected: 'a list of [http://]host[:port] with commas between',
  parse(list) {
    const origins = (list.match(/[^,\s]+/g) ?? []).map(originOf);
    return origins.includes(undefined) ? undefined : origins.join(',');
  },
};
