// Every client on both paths. `use` connects it for the enclosing suite.
import { conformingClients, forSuite } from "./clients.mjs";
import { portable } from "./redis.mjs";

export const setups = conformingClients.flatMap((kind) => [
  { name: `${kind.name}, atomic`, use: () => forSuite(kind) },
  { name: `${kind.name}, portable`, use: () => portable(forSuite(kind)) },
]);
