//! Tells from an error what Redis did with a script.

use super::Thrown;

/// Each variant describes only the last time that the script was sent. ioredis and node-redis's Sentinel client send a
/// command again when its connection drops, and report only how the last copy ended. So even after an error of Redis's
/// own, an earlier copy may have run.
#[derive(Clone, Debug)]
pub enum ScriptError {
    /// Scripts cannot run here, or not on these keys together. `cure` tells the user what to change.
    Unavailable { cause: Thrown, cure: String },
    /// Redis answered with an error.
    Refused(Thrown),
    /// No answer came, so the script may have run, or may yet.
    Unanswered(Thrown),
}

/// The words with which Redis begins an error. Clients' error classes differ, and wrappers lose them. An unlisted
/// word counts as no answer, which is the safe mistake.
const ERROR_WORDS: [&str; 16] = [
    "ASK",
    "BUSY",
    "CLUSTERDOWN",
    "CROSSSLOT",
    "ERR",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "MOVED",
    "NOAUTH",
    "NOPERM",
    "NOREPLICAS",
    "OOM",
    "READONLY",
    "TRYAGAIN",
    "WRONGTYPE",
];

/// In lower case, as Redis 6.2 to 8 and Valkey word a command of a script that is denied or renamed.
const SIGNS_OF_A_REFUSED_COMMAND: [&str; 3] =
    ["the user executing the script can't run this command", "acl failure in script", "command called from"];

impl ScriptError {
    pub(super) fn new(thrown: Thrown, source: &str) -> Self {
        if !ERROR_WORDS.contains(&first_word(last_redirection(&thrown).unwrap_or(&thrown.message))) {
            return Self::Unanswered(thrown);
        }
        match cure(&thrown.message.to_ascii_lowercase(), source) {
            Some(cure) => Self::Unavailable { cause: thrown, cure },
            None => Self::Refused(thrown),
        }
    }

    pub fn thrown(self) -> Thrown {
        let (Self::Unavailable { cause: thrown, .. } | Self::Refused(thrown) | Self::Unanswered(thrown)) = self;
        thrown
    }
}

/// A bare `ASK` or `MOVED` comes from a client that does not follow redirections, so another try would not help.
pub(super) fn is_slot_migrating(thrown: &Thrown) -> bool {
    match last_redirection(thrown) {
        Some(reply) => matches!(first_word(reply), "TRYAGAIN" | "ASK" | "MOVED"),
        None => first_word(&thrown.message) == "TRYAGAIN",
    }
}

fn first_word(message: &str) -> &str {
    message.split(' ').next().unwrap_or_default()
}

/// The error on which a cluster client stopped following redirections, without the name of its class.
fn last_redirection(thrown: &Thrown) -> Option<&str> {
    let rest = thrown.message.strip_prefix("Too many Cluster redirections")?;
    // ioredis quotes the error. node-redis does not, and says this only after `MOVED` or `ASK`.
    let last = rest.strip_prefix(". Last error: ").or(rest.is_empty().then_some("MOVED"))?;
    Some(last.split_once("Error: ").map_or(last, |(_, reply)| reply))
}

/// `None` if the error, in lower case, is not about what scripts may do here.
fn cure(message: &str, source: &str) -> Option<String> {
    if SIGNS_OF_A_REFUSED_COMMAND.iter().any(|sign| message.contains(sign)) {
        let command = named_command(message).or_else(|| commands_on_failed_line(message, source));
        Some(format!("allow {}", command.as_deref().unwrap_or("the commands and keys that it uses")))
    } else if message.contains("crossslot") {
        Some("on a cluster, the keys that rk gives must share a hash tag".into())
    } else if message.contains("unknown command") || message.contains("no permissions to run the 'eval") {
        Some("allow EVALSHA and EVAL".into())
    } else {
        None
    }
}

fn named_command(message: &str) -> Option<String> {
    Some(message.rsplit_once("no permissions to run the '")?.1.split_once('\'')?.0.to_ascii_uppercase())
}

/// Older servers name no command, and none names one that was renamed. But they all give the script's line.
fn commands_on_failed_line(message: &str, source: &str) -> Option<String> {
    let place = message.split_once("user_script:")?.1;
    let number: usize = place.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()?;
    let quoted = source.lines().nth(number.checked_sub(1)?)?.split('\'').skip(1).step_by(2);
    let is_command = |word: &&str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let commands: Vec<&str> =
        quoted.filter(is_command).filter(|word| !["LIMIT", "WITHSCORES"].contains(word)).collect();
    (!commands.is_empty()).then(|| commands.join(" and "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ValueId;

    fn thrown(message: &str) -> Thrown {
        Thrown { value: ValueId(0), message: message.into() }
    }

    #[test]
    fn a_refused_command_is_found_by_its_line_when_redis_does_not_name_it() {
        let denied = "The user executing the script can't run this command or subcommand";
        for (message, expected) in [
            (
                format!("ERR Error running script (call to f_0): @user_script:2: @user_script: 2: {denied}"),
                "allow TIME",
            ),
            (format!("ERR {denied} script: 0, on @user_script:2."), "allow TIME"),
            (format!("ERR {denied} script: 0, on @user_script:9."), "allow the commands and keys that it uses"),
        ] {
            let error = ScriptError::new(thrown(&message), "redis.call('GET', key)\nlocal time = redis.call('TIME')");
            assert!(matches!(&error, ScriptError::Unavailable { cure, .. } if cure == expected), "{error:?}");
        }
    }

    #[test]
    fn both_clients_words_for_endless_redirections_mean_a_migration() {
        for rest in ["", ". Last error: ReplyError: ASK 1 127.0.0.1:7001"] {
            let endless = thrown(&format!("Too many Cluster redirections{rest}"));
            assert!(is_slot_migrating(&endless));
            assert!(matches!(ScriptError::new(endless, ""), ScriptError::Refused(_)));
        }
    }

    #[test]
    fn redirections_that_end_in_a_closed_connection_are_no_answer() {
        let closed = thrown("Too many Cluster redirections. Last error: Error: Connection is closed.");
        assert!(!is_slot_migrating(&closed));
        assert!(matches!(ScriptError::new(closed, ""), ScriptError::Unanswered(_)));
    }
}
