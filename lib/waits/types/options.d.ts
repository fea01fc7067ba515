// The options with which a queue is opened.
import type { fromIoredis, ParkLogger, ScriptRedis } from "../../../index.js";

type Groups = readonly string[] | ReadonlySet<string> | null | undefined;

/** The options of {@link createWaits}. */
export interface WaitsOptions {
  /** A node-redis client or cluster, or an adapter such as `fromIoredis(client)`. Only `WAIT` ever blocks it. */
  readonly redis: ScriptRedis;
  /** The queue: 1 to 64 of `A-Za-z0-9._-`. Default `"default"`. Queues share nothing. */
  readonly name?: string;
  /** Makes the Redis key of a raw one. It must keep the raw key's hash tag. Default: no change. */
  readonly rk?: (raw: string) => string;
  /** How many open waits a session may have before their deadlines. Default 16; 0 refuses all. */
  readonly quotaPerSession?: number;
  /** How many times a wait may listen, its park included. Default 3. */
  readonly maxCycles?: number;
  /** How long `done` and `cancelled` waits are kept, and by default signals. Default 14 days. */
  readonly retentionMs?: number;
  /**
   * For a host or proxy that limits a request's size. A larger park or signal is refused with `ERR_LIMIT_EXCEEDED`, a
   * larger result is not stored, and requests and replies are split to stay about this small. Default: no limit.
   */
  readonly maxRequestBytes?: number;
  /**
   * Secrets of 32 bytes or more. The first seals what is stored, and a seal made with any of them is accepted. A queue
   * is sealed from its first write, or never.
   */
  readonly sealKeys?: readonly (string | Uint8Array)[];
  /** Secrets of 32 bytes or more. The first encrypts what users write from now on, and any decrypts. */
  readonly encryptionKeys?: readonly (string | Uint8Array)[];
  /** Lets `park` use a Redis whose `maxmemory-policy` may drop the whole queue. Otherwise it rejects with `ERR_UNSAFE_REDIS`. */
  readonly allowEviction?: boolean;
  /** A person's groups, for approvals that name groups. It is asked at each answer and each listing by `approver`. */
  readonly groupsOf?: (person: string) => Groups | PromiseLike<Groups>;
  /** Where workers report trouble. Default: `process.emitWarning`. */
  readonly log?: ParkLogger;
  /**
   * A second node-redis or ioredis client, as `client.duplicate()` gives, which several queues may share. Workers and
   * `outcome` are then woken by a message, and otherwise sleep until the next thing is due. A process that only parks
   * or signals needs none. An ioredis cluster does not report a dropped connection, so workers then wait for their next poll.
   */
  readonly subscriber?: SubscriberClient | ReturnType<typeof fromIoredis>;
  /**
   * A call that writes resolves, and a handler starts, only once this many replicas have the change. By default it is 1
   * while the master has had a replica in the last 30 seconds, and otherwise 0. It needs a node-redis or ioredis client,
   * whose connection `WAIT` blocks until the replicas answer.
   */
  readonly minReplicas?: number;
  /**
   * How long a change may wait for `minReplicas`. Then its call rejects with `ERR_NOT_REPLICATED`, and may or may not
   * have taken effect: repeat it, as after a lost reply. Default 2,000. In a burst, it starts again each time an earlier
   * call is confirmed.
   */
  readonly replicaTimeoutMs?: number;
}

/** What {@link WaitsOptions.subscriber} needs of a client. */
export interface SubscriberClient {
  subscribe(...args: any[]): Promise<unknown>;
  unsubscribe(...args: any[]): Promise<unknown>;
  on(event: any, listener: (...args: any[]) => void): unknown;
  off(event: any, listener: (...args: any[]) => void): unknown;
}

// Without this line, a declaration file also exports the types that are not marked `export`.
export {};
