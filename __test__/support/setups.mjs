// Every way of handing a client to the package. `use` connects it for the enclosing suite.
import { nodeRedis, portable, useClient } from "./redis.mjs";

export const setups = Object.entries(nodeRedis).flatMap(([name, library]) => [
  { name, use: () => useClient(library) },
  { name: `a thin wrapper of ${name}`, use: () => portable(useClient(library)) },
]);
