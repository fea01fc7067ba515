//! How much an exchange may carry. A hosted Redis, the network or a client's timeout may refuse a request or a reply
//! for its size, and no error says so reliably. So each failure lowers the limits, and a run of successes raises them
//! again.

const MAX_REPORTS: usize = 128;
const MAX_CLAIMS: usize = 64;
const MAX_BYTES: usize = 4 << 20;
const SUCCESSES_TO_GROW: u32 = 4;
/// After this many claims in a row have been undone, the waits of the next undone claim are delayed.
const UNDONE_CLAIMS_TOLERATED: u32 = 3;

pub struct Throttle {
    pub reports: usize,
    pub claims: usize,
    /// The most bytes of reports in a request, and of waits in a reply. The first report or wait always fits.
    pub bytes: usize,
    successes: u32,
    undone_claims: u32,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { reports: MAX_REPORTS, claims: MAX_CLAIMS, bytes: MAX_BYTES, successes: 0, undone_claims: 0 }
    }
}

impl Throttle {
    pub fn is_lowered(&self) -> bool {
        self.bytes < MAX_BYTES
    }

    /// Lowers the limits after an exchange has failed that had this many reports, and could claim `capacity` waits.
    pub fn lower(&mut self, reports: usize, capacity: usize) {
        let halved = |limit: usize, sent: usize| if sent > 1 { sent.min(limit).div_ceil(2) } else { limit };
        (self.reports, self.claims) = (halved(self.reports, reports), halved(self.claims, capacity));
        (self.bytes, self.successes) = ((self.bytes / 4).max(1), 0);
    }

    pub fn note_success(&mut self, has_claimed: bool) {
        if has_claimed {
            self.undone_claims = 0;
        }
        self.successes += 1;
        if self.successes == SUCCESSES_TO_GROW {
            (self.reports, self.claims) = ((self.reports * 2).min(MAX_REPORTS), (self.claims * 2).min(MAX_CLAIMS));
            (self.bytes, self.successes) = ((self.bytes * 4).min(MAX_BYTES), 0);
        }
    }

    /// Notes that Redis has undone a claim whose reply never came. Gives `true` when that first happens too often in a
    /// row.
    pub fn note_undone_claim(&mut self) -> bool {
        self.undone_claims += 1;
        self.undone_claims == UNDONE_CLAIMS_TOLERATED + 1
    }

    /// How long the waits of the next undone claim are held back, so that a wait which is too large for this worker's
    /// link holds up no other.
    pub fn undo_delay_ms(&self) -> u64 {
        self.undone_claims.checked_sub(UNDONE_CLAIMS_TOLERATED).map_or(0, |excess| 250 << excess.min(8))
    }
}
