import { expect, test } from "vitest";
import { node } from "../support/programs.mjs";

test("the hooks example keeps one run a thread, injects a recording and blocks a mutation", async () => {
  expect(await node(["--import", "tsx", "examples/hooks/demo.ts"])).toBe(`\
Hooks example: managed_replay, native replay: false
hooks-example:thread-1: ok
  read_order (read): allow
  send_invoice (external_mutation): inject {"invoice":"inv-42"}
hooks-example:thread-2: ok
  search_orders (read): allow
  search_and_delete (external_mutation): block as it was never recorded
hooks-example:thread-3: ok
  grep (read): allow
  fetch_page (read): allow
`);
});
