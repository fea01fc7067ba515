// Listens on channels through a client that several queues may share, and says when messages can be counted on.
"use strict";

const { readObject, requireMethods } = require("../arguments.js");
const { codedError } = require("../errors.js");

/**
 * @typedef {object} Listener
 * @property {(message: string) => void} onMessage
 * @property {(isListening: boolean, refusal?: unknown) => void} onChange Messages may be missed at each change.
 *
 * @typedef {object} Channel
 * @property {Set<Listener>} listeners
 * @property {(message: unknown) => void} deliver
 * @property {boolean} isListening
 * @property {Promise<void>} settled Subscribing and unsubscribing take turns on this.
 * @property {NodeJS.Timeout} [retry]
 */

const RETRY_MS = 10_000;
/** How long the last listener waits for Redis to confirm that the subscription is gone. */
const LEAVING_MS = 1000;
/** node-redis and ioredis emit one of these when the connection drops, and `ready` once it is back. */
const DROP_EVENTS = ["error", "close", "reconnecting", "end"];

class Subscriber {
  #client;
  /** ioredis gives every message to an event, and node-redis to the function that subscribed. */
  #isIoredis;
  /** @type {Map<string, Channel>} */
  #channels = new Map();
  /** Whether its owner has ever connected the client. If not, it is connected here for as long as it is needed. */
  #isOwnersConnection = false;
  #isOurConnection = false;

  /** @param {any} client */
  constructor(client) {
    this.#client = client;
    this.#isIoredis = "defineCommand" in client;
  }

  /**
   * Gives the function that stops listening, which never rejects.
   * @param {string} name
   * @param {Listener} listener
   */
  listen(name, listener) {
    const channel = this.#channels.get(name) ?? this.#addChannel(name);
    channel.listeners.add(listener);
    if (channel.isListening) listener.onChange(true);
    else if (channel.listeners.size === 1) this.#reconcile(name, channel);

    return async () => {
      if (!channel.listeners.delete(listener) || channel.listeners.size > 0) return;
      channel.isListening = false;
      this.#reconcile(name, channel);
      let timer;
      await Promise.race([channel.settled, new Promise((resolve) => (timer = setTimeout(resolve, LEAVING_MS)))]);
      clearTimeout(timer);
    };
  }

  /** @param {string} name */
  #addChannel(name) {
    if (this.#channels.size === 0) this.#watchClient("on");
    /** @type {Channel} */
    const channel = {
      listeners: new Set(),
      deliver: (message) => channel.listeners.forEach(({ onMessage }) => onMessage(String(message))),
      isListening: false,
      settled: Promise.resolve(),
    };
    this.#channels.set(name, channel);
    return channel;
  }

  /** @param {"on" | "off"} method */
  #watchClient(method) {
    for (const event of DROP_EVENTS) this.#client[method](event, this.#onDrop);
    this.#client[method]("ready", this.#onReady);
    if (this.#isIoredis) this.#client[method]("message", this.#onMessage);
  }

  #onMessage = (/** @type {string} */ name, /** @type {string} */ message) =>
    this.#channels.get(name)?.deliver(message);

  #onReady = () => this.#channels.forEach((channel, name) => this.#reconcile(name, channel));

  #onDrop = () => this.#channels.forEach((channel, name) => this.#markDown(name, channel));

  /** A cluster client may come back with no event, so it also tries again later.
   * @param {string} name @param {Channel} channel @param {unknown} [refusal] */
  #markDown(name, channel, refusal) {
    if (channel.isListening || refusal) channel.listeners.forEach(({ onChange }) => onChange(false, refusal));
    channel.isListening = false;
    clearTimeout(channel.retry);
    channel.retry = setTimeout(() => this.#reconcile(name, channel), RETRY_MS).unref();
  }

  /** Brings the subscription in line with whether the channel has listeners. @param {string} name @param {Channel} channel */
  #reconcile(name, channel) {
    clearTimeout(channel.retry);
    channel.settled = channel.settled
      .then(() => (channel.listeners.size > 0 ? this.#subscribe(name, channel) : this.#unsubscribe(name, channel)))
      .catch((error) => this.#markDown(name, channel, error));
  }

  /** @param {string} name @param {Channel} channel */
  async #subscribe(name, channel) {
    if (channel.isListening) return;
    this.#isOwnersConnection ||= this.#client.isOpen === true && !this.#isOurConnection;
    // The `duplicate()` of node-redis is not connected.
    if (this.#client.isOpen === false && !this.#isOwnersConnection) {
      this.#isOurConnection = true;
      await this.#client.connect();
    }
    await (this.#isIoredis ? this.#client.subscribe(name) : this.#client.subscribe(name, channel.deliver));
    channel.isListening = channel.listeners.size > 0;
    channel.listeners.forEach(({ onChange }) => onChange(true));
  }

  /** @param {string} name @param {Channel} channel */
  async #unsubscribe(name, channel) {
    if (this.#channels.get(name) !== channel) return;
    const isClosed = this.#client.isOpen === false || this.#client.status === "end";
    if (!isClosed) await this.#client.unsubscribe(...(this.#isIoredis ? [name] : [name, channel.deliver]));
    // A listener that has come meanwhile is next in turn.
    if (channel.listeners.size > 0) return;
    clearTimeout(channel.retry);
    this.#channels.delete(name);
    if (this.#channels.size > 0) return;
    this.#watchClient("off");
    if (this.#isOurConnection && !isClosed) void this.#client.disconnect().catch(() => {});
    this.#isOurConnection = false;
  }
}

/** @type {WeakMap<object, Subscriber>} */
const subscribers = new WeakMap();

/** A client, or the ioredis client inside `fromIoredis`. @param {any} value */
const unwrap = (value) => (typeof value.subscribe !== "function" && value.client ? value.client : value);

/**
 * @param {unknown} value
 * @param {object} redis The client that runs the queue's scripts.
 */
function readSubscriber(value, redis) {
  const client = unwrap(readObject("subscriber", value));
  requireMethods("subscriber", client, ["subscribe", "unsubscribe", "on", "off"]);
  if (client === unwrap(redis)) {
    throw codedError("ERR_INVALID_ARG_VALUE", "subscriber must be a second client, as redis.duplicate() gives");
  }
  const subscriber = subscribers.get(client) ?? new Subscriber(client);
  subscribers.set(client, subscriber);
  return subscriber;
}

module.exports = { readSubscriber };
