import { originOf } from '../../../storage/endpoints.ts';
import type { Variable } from './variable-kinds.ts';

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

/** A cluster has too many DataNodes to name. */
export const endpointOrDomainList: Variable<string> = {
  initial: '',
  expected: 'a list of [http://]host[:port] or [http://]*.domain[:port] with commas between',
  parse(list) {
    const origins = (list.match(/[^,\s]+/g) ?? []).map((entry) => {
      const named = entry.replace(/^(\w+:\/\/)?\*\./, '$1any.');
      return named === entry ? originOf(entry) : originOf(named)?.replace('//any.', '//*.');
    });
    return origins.includes(undefined) ? undefined : origins.join(',');
  },
};
