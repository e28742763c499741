// The Kafka client needs this of Node 22, and nothing else.
function withResolvers(): object {
  const resolvers = {};
  const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return { promise, ...resolvers };
}

Object.assign(Promise, { withResolvers });
