//! What an adapter's manifest says that it can do.

/// The support level and interception mode of a primitive that an adapter cannot offer.
pub const UNSUPPORTED: (&str, &str) = ("unsupported", "observe_only");

/// Whether every primitive has full native support. It is true if there are no primitives.
pub fn supports_native_replay<'a>(levels: impl IntoIterator<Item = &'a str>) -> bool {
    levels.into_iter().all(|level| level == "native_full")
}
