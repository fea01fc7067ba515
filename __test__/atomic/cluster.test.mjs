import { describe, expect, test } from "vitest";
import { clients, forTest } from "../support/clients.mjs";
import { freshRk } from "../support/redis.mjs";
import { useCluster } from "../support/servers.mjs";
import { session } from "../support/session.mjs";

const nodes = useCluster();

describe.each(clients)("$name on three masters", (kind) => {
  async function connect() {
    const redis = await forTest(kind.cluster(nodes.map(({ url }) => url)));
    await Promise.all(nodes.map(({ admin }) => admin.configResetStat()));
    return redis;
  }
  const stats = (section) => Promise.all(nodes.map(({ admin }) => admin.info(section)));

  test("with a hash tag, each script goes straight to its node", async () => {
    const redis = await connect();
    for (let tag = 0; tag < 60; tag++) {
      const rk = freshRk();
      const { park, resume } = session(redis, { rk: (raw) => `{${tag}}${rk(raw)}` });
      expect([(await park()).count, (await resume()).resumed]).toEqual([1, true]);
    }
    for (const commands of await stats("commandstats"))
      expect(commands).toMatch(/^(?!.*cmdstat_incr:).*cmdstat_evalsha/s);
    expect((await stats("errorstats")).join()).not.toContain("MOVED");
  });

  test("without one, it falls back once, and atomic: true says why", async () => {
    const redis = await connect();
    const untagged = (n) => session(redis, { rk: (raw) => `${kind.name}:${n}:${raw}` });
    for (let n = 0; n < 20; n++) {
      const { park, resume } = untagged(n);
      expect([(await park()).count, (await resume()).resumed]).toEqual([1, true]);
    }
    expect((await stats("errorstats")).join().match(/CROSSSLOT:count=\d+/g)).toEqual(["CROSSSLOT:count=1"]);
    await expect(untagged(0).park({ atomic: true })).rejects.toThrow("hash tag");
  });
});
