// The help, and what counts as not following it.
"use strict";

const { codedError } = require("../lib/errors.js");

exports.HELP = `\
Usage: adjudicate-runtime COMMAND [OPTIONS]

Waits
  stats                       How many waits have each status
  list                        A table of waits
    --session ID                of one session
    --status STATUS             waiting, ready, running, done, dead or cancelled
    --key KEY                   parked under this key
    --approver NAME             that name this person, who can approve now
    --correlation ID            with this correlation id
    --signal NAME               and, with it, this signal
  show ID                     One wait and its history, by the start of its id
  signal NAME CORRELATION_ID  Deliver a signal
    --data JSON                 with this data
    --retain MS                 remembered for this long (default: 14 days)
    --wait ID                   to this wait alone
  cancel ID...                Cancel waiting, ready or dead waits
    --interrupt                 running ones too: their handlers must stop
  retry ID...                 Make dead waits ready
    --status dead               all of them, in place of ids
  reschedule ID...            Move the deadline of undecided waits
    --timeout TIME              to this far off: 500ms, 90s, 15m, 2h, 3d
    --deadline ISO_TIME         or to this time, with its offset
  pause, unpause              Stop workers from claiming, or let them again
  erase ID...                 Delete what users wrote in waits, and cancel them
    --session ID                in place of ids, those of one session
    --signal NAME --correlation ID   or those on one address
    --status done|cancelled [--ended-before ISO_TIME]   or those that have ended
  export --cursor-file FILE   The waits that ended since its last run, as JSON
  console                     Serve pages for all of this on loopback
    --name NAME                 for this queue: it may repeat
    --port PORT                 on this port (default: a free one)

Park and resume
  parked                      The parked intents, and whether each would resume

The server
  doctor                      What could lose or delay a wait, and the cure

Options
  --url URL                   The server (default: REDIS_URL)
  --cluster                   The URL is a node of a Redis Cluster
  --name NAME                 The queue (default: default)
  --prefix TEXT               What the application's rk puts before each key
  --min-replicas N            Fail a change unless this many replicas have it
  --by NAME                   Who changes a wait (default: the system's user)
  --reason TEXT               Why, for cancel, retry, reschedule and erase
  -y, --yes                   Do not ask. Without a terminal this is needed by
                              erase, retry --status dead, a past --deadline,
                              and cancel with --interrupt or several ids
  --json                      One JSON value a line
  --help, --version

ADJUDICATE_SEAL_KEYS and ADJUDICATE_ENCRYPTION_KEYS: keys, separated by commas.
The exit code is 0, 1 for a finding or a refusal, and 2 for misuse.

Examples
  adjudicate-runtime list --name payments --session customer-42
  adjudicate-runtime show 3f9a01c2 --name payments
  adjudicate-runtime signal payment.confirmed ch_123 --data '{"amount":1200}'
  adjudicate-runtime parked --prefix shop:`;

/** @param {string} message */
exports.misuse = (message) => codedError("ERR_INVALID_ARG_VALUE", message);

/** The library's refusals of an argument count too. @param {any} error */
exports.isMisuse = (error) => /^ERR_(PARSE_ARGS_|INVALID_ARG_|OUT_OF_RANGE|LIMIT_EXCEEDED)/.test(error?.code);
