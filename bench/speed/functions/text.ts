export const TEXT = {
  queries: {
    'text: digest': 'SELECT MAX(MD5(props)) FROM events WHERE event_id % 4 = 0',
  },
};
