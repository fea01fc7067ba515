// What the type of `subscriber` must allow and refuse. It is checked, and never run.
import { fromIoredis } from "@adjudicate/runtime";
import { createWaits, type SubscriberClient } from "@adjudicate/runtime/waits";
import { Cluster, Redis } from "ioredis";
import { Redis as Redis5 } from "ioredis5";
import { Redis as Valkey } from "iovalkey";
import * as redis6 from "redis";
import * as redis4 from "redis4";
import * as redis5 from "redis5";

const redis = redis6.createClient();
const rootNodes = [{ url: "redis://localhost" }];

createWaits({ redis, subscriber: redis.duplicate() });
createWaits({ redis, subscriber: await redis.duplicate().connect() });
createWaits({ redis, subscriber: redis4.createClient().duplicate() });
createWaits({ redis, subscriber: redis5.createClient().duplicate() });
createWaits({ redis, subscriber: redis4.createCluster({ rootNodes }).duplicate() });
createWaits({ redis, subscriber: redis5.createCluster({ rootNodes }).duplicate() });
createWaits({ redis, subscriber: redis6.createCluster({ rootNodes }).duplicate() });
createWaits({ redis, subscriber: fromIoredis(new Redis().duplicate()) });
[new Redis().duplicate(), new Cluster([]).duplicate(), new Redis5(), new Valkey()] satisfies SubscriberClient[];

// @ts-expect-error The promise of a client.
createWaits({ redis, subscriber: redis.duplicate().connect() });
// @ts-expect-error A URL.
createWaits({ redis, subscriber: "redis://localhost" });
// @ts-expect-error A client that cannot subscribe.
createWaits({ redis, subscriber: { eval: redis.eval, evalSha: redis.evalSha } });
