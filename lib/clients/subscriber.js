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
 * @property {boolean} [hasSubscribed] The client subscribes again by itself after a drop, until it is told not to.
 * @property {Promise<void>} settled Subscribing and unsubscribing take turns on this.
 * @property {NodeJS.Timeout} [retry]
 */

const RETRY_MS = 10_000;
/** How long the last listener waits for Redis to confirm that the subscription is gone. */
const LEAVING_MS = 1000;
/** What clients emit when a connection drops, and once it is back. Those with `node-` are a node-redis cluster's. */
const DROP_EVENTS = ["close", "reconnecting", "end", "node-reconnecting"];
const READY_EVENTS = ["connect", "ready", "node-ready"];

const ignore = () => {};

/** The channels of one client. */
class Subscriptions {
  #client;
  #connect;
  /** ioredis gives every message to an event, and node-redis to the function that subscribed. */
  #isIoredis;
  /** @type {Map<string, Channel>} */
  #channels = new Map();

  /** @param {any} client @param {() => Promise<unknown>} [connect] Is awaited before each subscription. */
  constructor(client, connect) {
    this.#client = client;
    this.#connect = connect;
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
      if (this.#isDown) return;
      let timer;
      await Promise.race([channel.settled, new Promise((resolve) => (timer = setTimeout(resolve, LEAVING_MS)))]);
      clearTimeout(timer);
    };
  }

  get #isClosed() {
    return this.#client.isOpen === false || this.#client.status === "end";
  }

  /**
   * Whether the connection is down, in which case nothing is sent. node-redis would confirm from memory a channel that
   * it already has, and version 4 would send a queued `UNSUBSCRIBE` before it subscribes again. A lazy ioredis client
   * does not count as down, since it connects only when it gets a command.
   */
  get #isDown() {
    const { isOpen, isReady, status } = this.#client;
    return this.#isIoredis ? !["ready", "wait", "end"].includes(status) : isOpen && isReady === false;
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
    for (const event of READY_EVENTS) this.#client[method](event, this.#onReady);
    this.#client[method]("error", this.#onError);
    if (this.#isIoredis) this.#client[method]("message", this.#onMessage);
  }

  #onMessage = (/** @type {string} */ name, /** @type {string} */ message) =>
    this.#channels.get(name)?.deliver(message);

  #onReady = () => {
    // A channel that counts as listening may have missed messages too, if it was on the node that is back.
    this.#onDrop();
    this.#channels.forEach((channel, name) => this.#reconcile(name, channel));
  };

  #onDrop = () => this.#channels.forEach((channel, name) => this.#markDown(name, channel));

  /** A connection that drops is not worth a warning, but one that cannot be made is. @param {unknown} error */
  #onError = (error) =>
    this.#channels.forEach((channel, name) => this.#markDown(name, channel, channel.isListening ? undefined : error));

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
    await this.#connect?.();
    if (channel.listeners.size === 0) return;
    if (this.#isClosed) throw new Error("The subscriber has been closed");
    if (this.#isDown) return this.#markDown(name, channel);
    await (this.#isIoredis ? this.#client.subscribe(name) : this.#client.subscribe(name, channel.deliver));
    channel.hasSubscribed = true;
    channel.isListening = channel.listeners.size > 0;
    channel.listeners.forEach(({ onChange }) => onChange(true));
  }

  /** @param {string} name @param {Channel} channel */
  async #unsubscribe(name, channel) {
    if (this.#channels.get(name) !== channel) return;
    if (channel.hasSubscribed && !this.#isClosed) {
      if (this.#isDown) return this.#markDown(name, channel);
      await this.#client.unsubscribe(...(this.#isIoredis ? [name] : [name, channel.deliver]));
    }
    channel.hasSubscribed = false;
    // A listener that has come meanwhile is next in turn.
    if (channel.listeners.size > 0) return;
    clearTimeout(channel.retry);
    this.#channels.delete(name);
    if (this.#channels.size === 0) this.#watchClient("off");
  }
}

/**
 * A connection of our own, for a node-redis client that its owner has not connected, as `duplicate()` gives it.
 * It is on a copy, so that the owner may still connect theirs, and it is never opened again once it is closed.
 */
class OwnConnection {
  #client;
  /** @type {Promise<unknown>} */
  #connected = Promise.resolve();
  #isClosing = false;
  /** @type {Set<Listener>} */
  listeners = new Set();

  /** @param {any} original */
  constructor(original) {
    this.#client = unwrap(original.duplicate());
    // In node-redis 4 and 5, a socket that is being opened outlives `disconnect`. So closing waits for that try to end.
    this.#client.on("error", () => this.#disconnectIfClosing());
    this.#client.on("ready", () => queueMicrotask(() => this.#disconnectIfClosing()));
    this.subscriptions = new Subscriptions(this.#client, () =>
      this.#client.isOpen ? this.#connected : (this.#connected = this.#client.connect()),
    );
  }

  close() {
    this.#isClosing = true;
    this.#connected.then(() => this.#client.isReady === false || this.#disconnectIfClosing()).catch(ignore);
  }

  #disconnectIfClosing() {
    // A Sentinel has no `disconnect`, and node-redis 4 no `destroy`.
    const close = async () => await (this.#client.disconnect ?? this.#client.destroy).call(this.#client);
    if (this.#isClosing && this.#client.isOpen) close().catch(ignore);
  }
}

class Subscriber {
  #client;
  /** Set once the client's owner has connected it. From then on, it is theirs to close. @type {Subscriptions | undefined} */
  #subscriptions;
  /** @type {OwnConnection | undefined} */
  #own;

  /** @param {any} client */
  constructor(client) {
    this.#client = client;
  }

  /**
   * Gives the function that stops listening, which never rejects.
   * @param {string} name
   * @param {Listener} listener
   * @returns {() => Promise<void>}
   */
  listen(name, listener) {
    if (this.#client.isOpen !== false) this.#subscriptions ??= new Subscriptions(this.#client);
    if (this.#subscriptions) return this.#subscriptions.listen(name, listener);

    const own = (this.#own ??= new OwnConnection(this.#client));
    const stop = own.subscriptions.listen(name, listener);
    own.listeners.add(listener);
    return async () => {
      await stop();
      if (!own.listeners.delete(listener) || own.listeners.size > 0) return;
      this.#own = undefined;
      own.close();
    };
  }
}

/** @type {WeakMap<object, Subscriber>} */
const subscribers = new WeakMap();

/** A client, or the one inside `fromIoredis` or beside a multi-database controller. @param {any} value */
const unwrap = (value) => (typeof value.subscribe !== "function" && value.client ? value.client : value);

/**
 * @param {unknown} value
 * @param {object} redis The client that runs the queue's scripts.
 * @returns {{ listen: (name: string, listener: Listener) => () => Promise<void> }}
 */
function readSubscriber(value, redis) {
  const client = unwrap(readObject("subscriber", value));
  requireMethods("subscriber", client, ["subscribe", "unsubscribe", "on", "off"]);
  if (client === unwrap(redis)) {
    throw codedError("ERR_INVALID_ARG_VALUE", "subscriber must be a second client, as redis.duplicate() gives");
  }
  if (client.isOpen === false) {
    requireMethods("subscriber", client, ["duplicate"]);
    requireMethods("subscriber.duplicate()", unwrap(client.duplicate()), ["connect", "subscribe", "on"]);
  }
  const subscriber = subscribers.get(client) ?? new Subscriber(client);
  subscribers.set(client, subscriber);
  return subscriber;
}

module.exports = { readSubscriber };
