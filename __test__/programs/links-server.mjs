// Serves a queue's links in a process of its own. The cookie "user" says who is signed in.
import { createServer } from "node:http";
import { createWaits } from "@adjudicate/runtime/waits";
import { createLinks, toNodeListener } from "@adjudicate/runtime/web";
import { createClient } from "redis";

const { url, name, secret, login } = JSON.parse(process.argv[2]);
const redis = await createClient({ url }).connect();
const { handler } = createLinks({
  waits: createWaits({ redis, name, groupsOf: (person) => (person === "fay" ? ["finance"] : []) }),
  secrets: [secret],
  baseUrl: "http://127.0.0.1/",
  describe: () => ({ title: "Refund?", labels: { amount: { label: "Euros", decimals: 2 } } }),
  identify: (request) =>
    /user=(\w+)/.exec(request.headers.get("cookie"))?.[1] ??
    Response.redirect(`${login}/?${new URLSearchParams({ back: request.url })}`, 307),
});
const server = createServer(toNodeListener(handler)).listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
