//! The commands, with Redis's replies and errors. `KEYS`, `TYPE` and `HGETALL` are here so that a test can look inside.

use std::ops::Range;

use super::keyspace::{Keyspace, Value};
use super::sorted_set::SortedSet;
use super::{Answer, Response};

const NOT_AN_INTEGER: &str = "ERR value is not an integer or out of range";

pub fn execute(keyspace: &mut Keyspace, words: &[&[u8]]) -> Answer {
    let (name, arguments) = words.split_first().ok_or("ERR empty command")?;
    let name = name.to_ascii_uppercase();
    let answer = match (name.first(), arguments) {
        (Some(b'H'), [key, rest @ ..]) => on_hash(keyspace, &name, key, rest),
        (Some(b'Z'), [key, rest @ ..]) => keyspace.with_sorted_set(key, |set| on_sorted_set(set, &name, rest))?,
        _ => on_key(keyspace, &name, arguments),
    };
    answer?.ok_or_else(|| {
        let name = String::from_utf8_lossy(&name[..name.len().min(32)]);
        format!("ERR unknown command '{name}', or a form of it that the in-memory store does not know")
    })
}

/// `None` if the command, or this form of it, is not known.
type Known = Result<Option<Response>, String>;

fn on_key(keyspace: &mut Keyspace, name: &[u8], arguments: &[&[u8]]) -> Known {
    let now = keyspace.now();
    Ok(Some(match (name, arguments) {
        (b"GET", [key]) => bulk(keyspace.string(key)?),
        (b"SET", [key, value, options @ ..]) => return set(keyspace, key, value, options),
        (b"DEL", [_, ..]) => count(arguments.iter().filter(|key| keyspace.remove(key)).count()),
        (b"INCR", [key]) => add(keyspace, key, 1)?,
        (b"DECR", [key]) => add(keyspace, key, -1)?,
        (b"EXPIRE", [key, seconds, mode @ ..]) if mode.len() <= 1 && mode.iter().all(|word| is(word, "NX")) => {
            let at = expiry(now, integer(seconds)?).ok_or("ERR invalid expire time in 'expire' command")?;
            let applies = keyspace.get(key).is_some() && (mode.is_empty() || keyspace.expiry(key).is_none());
            if applies {
                keyspace.expire(key, Some(at));
                keyspace.set_time(now);
            }
            count(applies.into())
        }
        (b"PTTL", [key]) => {
            Response::Integer(keyspace.get(key).map_or(-2, |_| keyspace.expiry(key).map_or(-1, |at| at - now)))
        }
        (b"TIME", []) => {
            let parts = [now.div_euclid(1000), now.rem_euclid(1000) * 1000];
            Response::Array(parts.map(|part| Response::Bulk(part.to_string().into())).into())
        }
        // No client can subscribe to this store.
        (b"PUBLISH", [_, _]) => count(0),
        (b"KEYS", [b"*"]) => Response::Array(keyspace.keys().map(|key| bulk(Some(key))).collect()),
        (b"TYPE", [key]) => Response::Bulk(Vec::from(match keyspace.get(key) {
            Some(Value::String(_)) => "string",
            Some(Value::Hash(_)) => "hash",
            Some(Value::SortedSet(_)) => "zset",
            None => "none",
        })),
        _ => return Ok(None),
    }))
}

fn set(keyspace: &mut Keyspace, key: &[u8], value: &[u8], mut options: &[&[u8]]) -> Known {
    let (mut only_if_absent, mut expires_at) = (false, None);
    loop {
        options = match options {
            [] => break,
            [word, rest @ ..] if is(word, "NX") => {
                only_if_absent = true;
                rest
            }
            [word, time, rest @ ..] if is(word, "EX") || is(word, "PX") => {
                let (now, time) = (keyspace.now(), integer(time)?);
                let at = if is(word, "EX") { expiry(now, time) } else { now.checked_add(time) }.filter(|&at| at > now);
                expires_at = Some(at.ok_or("ERR invalid expire time in 'set' command")?);
                rest
            }
            _ => return Ok(None),
        };
    }
    if only_if_absent && keyspace.get(key).is_some() {
        return Ok(Some(Response::Nil));
    }
    keyspace.put(key, Value::String(value.into()));
    keyspace.expire(key, expires_at);
    Ok(Some(Response::Ok))
}

fn is(word: &[u8], option: &str) -> bool {
    word.eq_ignore_ascii_case(option.as_bytes())
}

fn expiry(now: i64, seconds: i64) -> Option<i64> {
    seconds.checked_mul(1000)?.checked_add(now)
}

fn add(keyspace: &mut Keyspace, key: &[u8], step: i64) -> Answer {
    let former = keyspace.string(key)?.map_or(Ok(0), |digits| integer(digits))?;
    let sum = former.checked_add(step).ok_or("ERR increment or decrement would overflow")?;
    keyspace.put(key, Value::String(sum.to_string().into()));
    Ok(Response::Integer(sum))
}

fn on_hash(keyspace: &mut Keyspace, name: &[u8], key: &[u8], arguments: &[&[u8]]) -> Known {
    keyspace.with_hash(key, |hash| {
        Some(match (name, arguments) {
            (b"HGET", [field]) => bulk(hash.get(*field)),
            (b"HMGET", [_, ..]) => Response::Array(arguments.iter().map(|field| bulk(hash.get(*field))).collect()),
            (b"HGETALL", []) => {
                Response::Array(hash.iter().flat_map(|(field, value)| [Some(field), Some(value)].map(bulk)).collect())
            }
            (b"HSTRLEN", [field]) => count(hash.get(*field).map_or(0, Vec::len)),
            (b"HSET", [_, _, ..]) if arguments.len().is_multiple_of(2) => {
                let pairs = arguments.as_chunks().0.iter();
                count(pairs.filter(|[field, value]| hash.insert(field.to_vec(), value.to_vec()).is_none()).count())
            }
            (b"HDEL", [_, ..]) => count(arguments.iter().filter(|field| hash.remove(**field).is_some()).count()),
            _ => return None,
        })
    })
}

fn on_sorted_set(set: &mut SortedSet, name: &[u8], arguments: &[&[u8]]) -> Known {
    let score_of = |set: &SortedSet, member: &[u8]| set.score(member).map_or(Response::Nil, score_text);
    Ok(Some(match (name, arguments) {
        (b"ZADD", [first, _, ..]) if arguments.len().is_multiple_of(2) => {
            if ["NX", "XX", "GT", "LT", "CH", "INCR"].iter().any(|option| is(first, option)) {
                return Ok(None);
            }
            let pairs = arguments.as_chunks().0.iter().map(|[digits, member]| Some((score(digits)?, *member)));
            let pairs: Vec<_> = pairs.collect::<Option<_>>().ok_or("ERR value is not a valid float")?;
            count(pairs.into_iter().filter(|&(score, member)| set.add(member, score)).count())
        }
        (b"ZREM", [_, ..]) => count(arguments.iter().filter(|member| set.remove(member)).count()),
        (b"ZCARD", []) => count(set.len()),
        (b"ZSCORE", [member]) => score_of(set, member),
        (b"ZMSCORE", [_, ..]) => Response::Array(arguments.iter().map(|member| score_of(set, member)).collect()),
        (b"ZCOUNT", [min, max]) => count(by_score(set, min, max)?.len()),
        (b"ZLEXCOUNT", [min, max]) => count(by_member(set, min, max)?.len()),
        (b"ZRANGE", [start, stop, options @ ..]) => {
            let rank = |index: i64| if index < 0 { index + set.len() as i64 } else { index };
            let within = |rank: i64| rank.clamp(0, set.len() as i64) as usize;
            let ranks = within(rank(integer(start)?))..within(rank(integer(stop)?).saturating_add(1));
            return select(set, ranks, options, By::Rank);
        }
        (b"ZRANGEBYSCORE", [min, max, options @ ..]) => {
            return select(set, by_score(set, min, max)?, options, By::Score);
        }
        (b"ZRANGEBYLEX", [min, max, options @ ..]) => {
            return select(set, by_member(set, min, max)?, options, By::Member);
        }
        _ => return Ok(None),
    }))
}

fn by_score(set: &SortedSet, min: &[u8], max: &[u8]) -> Result<Range<usize>, String> {
    let rank = |bound: &[u8], is_max: bool| {
        let (digits, is_open) = bound.strip_prefix(b"(").map_or((bound, false), |digits| (digits, true));
        score(digits).map(|score| set.count_below(score, is_open != is_max)).ok_or("ERR min or max is not a float")
    };
    Ok(rank(min, false)?..rank(max, true)?)
}

fn by_member(set: &SortedSet, min: &[u8], max: &[u8]) -> Result<Range<usize>, String> {
    let rank = |bound: &[u8], is_max: bool| match bound {
        b"-" => Ok(0),
        b"+" => Ok(set.len()),
        [b'[', member @ ..] => Ok(set.count_before(member, is_max)),
        [b'(', member @ ..] => Ok(set.count_before(member, !is_max)),
        _ => Err("ERR min or max not valid string range item"),
    };
    Ok(rank(min, false)?..rank(max, true)?)
}

/// How a range was asked for, which decides the options that it takes.
#[derive(Clone, Copy, PartialEq)]
enum By {
    Rank,
    Score,
    Member,
}

/// The members at these ranks, under the options `WITHSCORES` and `LIMIT`.
fn select(set: &SortedSet, ranks: Range<usize>, mut options: &[&[u8]], by: By) -> Known {
    let (mut with_scores, mut offset, mut limit) = (false, 0, usize::MAX);
    loop {
        options = match options {
            [] => break,
            [word, rest @ ..] if is(word, "WITHSCORES") && by != By::Member => {
                with_scores = true;
                rest
            }
            [word, skipped, taken, rest @ ..] if is(word, "LIMIT") && by != By::Rank => {
                // A negative offset skips everything, and a negative count takes everything.
                let or_all = |digits| integer(digits).map(|number| usize::try_from(number).unwrap_or(usize::MAX));
                (offset, limit) = (or_all(skipped)?, or_all(taken)?);
                rest
            }
            _ => return Ok(None),
        };
    }
    let offset = offset.min(ranks.len());
    let length = limit.min(ranks.len() - offset);
    let start = ranks.start + offset;
    let texts = set
        .members(start..start + length)
        .flat_map(|(member, score)| [Some(Response::Bulk(member.into())), with_scores.then(|| score_text(score))]);
    Ok(Some(Response::Array(texts.flatten().collect())))
}

/// Redis takes an integer only as it would write it: no sign of plus, no leading zero and no space.
pub fn integer(digits: &[u8]) -> Result<i64, String> {
    let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i64>().ok());
    number.filter(|number| number.to_string().as_bytes() == digits).ok_or_else(|| NOT_AN_INTEGER.into())
}

fn score(digits: &[u8]) -> Option<f64> {
    // Adding zero turns -0 into 0.
    str::from_utf8(digits).ok()?.parse::<f64>().ok().filter(|score| !score.is_nan()).map(|score| score + 0.0)
}

fn score_text(score: f64) -> Response {
    Response::Bulk(score.to_string().into())
}

fn bulk(value: Option<&Vec<u8>>) -> Response {
    value.cloned().map_or(Response::Nil, Response::Bulk)
}

fn count(count: usize) -> Response {
    Response::Integer(count as i64)
}
