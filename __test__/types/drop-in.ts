// Checked by `tsc`, never run.
import {
  DEADLINE_HIT,
  createMemoryRedis,
  deadlinePromise,
  fromGlide,
  fromIoredis,
  fromUpstash,
  withDeadline,
} from "@adjudicate/runtime";
import type * as api from "@adjudicate/runtime";
import { Redis as Upstash } from "@upstash/redis";
import type { GlideClient, GlideClusterClient } from "@valkey/valkey-glide";
import { Cluster, Redis } from "ioredis";
import { Redis as Ioredis5 } from "ioredis5";
import { Redis as Iovalkey } from "iovalkey";
import { createClient as createClient6, createCluster as createCluster6 } from "redis";
import { createClient as createClient4, createCluster as createCluster4 } from "redis4";
import { createClient as createClient5, createCluster as createCluster5 } from "redis5";

export const clients: (api.DeferRedis & api.ParkRedis & api.CounterRedis)[] = [
  createClient4(),
  createClient5(),
  createClient6(),
  createCluster4({ rootNodes: [] }),
  createCluster5({ rootNodes: [] }),
  createCluster6({ rootNodes: [] }),
  createMemoryRedis(),
  fromIoredis(new Redis()),
  fromIoredis(new Cluster([])),
  fromIoredis(new Ioredis5()),
  fromIoredis(new Iovalkey()),
  fromUpstash(Upstash.fromEnv()),
];

export const glide = (client: GlideClient | GlideClusterClient): api.ScriptRedis => fromGlide(client);

export const scripting: api.ScriptRedis[] = [createClient4(), createClient5(), createClient6()];

export const minimal: api.DeferRedis = { get: async () => null, set: async () => "OK", del: async () => {} };
export const loggers: [api.ParkLogger, api.DeferLogger] = [{}, console];

export function narrows(park: api.ParkDeferredIntentResult, check: api.ParkVerificationResult): [number, string] {
  return [park.parked ? park.count : park.observed, check.verified === false ? check.derived : ""];
}

export function refuses(
  park: api.ParkDeferredIntentArgs,
  resume: api.ResumeDeferredIntentArgs,
  result: api.DeferResumeResult,
) {
  // @ts-expect-error Data is readonly.
  park.envelope.kind = "other";
  // @ts-expect-error There are three policies.
  resume = { ...resume, verifyHash: "lenient" };
  // @ts-expect-error A refusal has no intent.
  const parked: api.ParkedEnvelope = result.parked;
  return [resume, parked];
}

export async function deadlines(stream: AsyncIterable<string>, signal: AbortSignal): Promise<string | number> {
  for await (const chunk of withDeadline(stream, signal)) if (chunk !== DEADLINE_HIT) return chunk;
  const first = await Promise.race([Promise.resolve(1), deadlinePromise(signal)]);
  return first === DEADLINE_HIT ? 0 : first;
}
