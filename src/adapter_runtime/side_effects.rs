//! Guesses from a tool's name what it does to the world.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideEffect {
    ExternalMutation,
    Write,
    Read,
    Unknown,
}

/// The most dangerous first: a gateway lets a read run during a replay, so `search_and_delete` must not be one.
const SIGNS: [(SideEffect, &[&str]); 3] = [
    (SideEffect::ExternalMutation, &["send", "deploy", "delete"]),
    (SideEffect::Write, &["write", "edit", "patch", "bash"]),
    (SideEffect::Read, &["read", "search", "fetch", "grep"]),
];

impl SideEffect {
    pub fn of_tool(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let is_in_thread_or_spread = |at: usize| name[..at].ends_with("th") || name[..at].ends_with("sp");
        let shows =
            |&sign: &&str| name.match_indices(sign).any(|(at, _)| sign != "read" || !is_in_thread_or_spread(at));
        SIGNS.iter().find(|(_, signs)| signs.iter().any(shows)).map_or(Self::Unknown, |&(effect, _)| effect)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ExternalMutation => "external_mutation",
            Self::Write => "write",
            Self::Read => "read",
            Self::Unknown => "unknown",
        }
    }
}
