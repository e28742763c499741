/** The topics that more than their own part of the FE writes. */
export const ACCOUNTS_TOPIC = 'accounts';
export const DATABASES_TOPIC = 'databases';
export const WORKLOAD_TOPIC = 'workload groups';
