//! The bounded log of requests.

use std::collections::VecDeque;

use jiff::Timestamp;

use crate::{Match, Outcome, Request};

/// A waiter's position in the log.
#[derive(Default)]
pub struct LogCursor {
    next_sequence: u64,
    /// The sequence numbers of the requests that were in flight at the last scan.
    pending: Vec<u64>,
}

#[derive(Default)]
pub struct RequestLog {
    entries: VecDeque<Request>,
    /// The number of requests since the start, including evicted entries.
    pub request_count: u64,
    /// The number of PUT, PATCH and DELETE requests since the start, including evicted entries.
    pub write_count: usize,
}

impl RequestLog {
    pub fn record_start(&mut self, request: Request, capacity: usize) {
        self.request_count = request.sequence;
        self.write_count += usize::from(request.is_write());
        self.entries.push_back(request);
        self.entries.drain(..self.entries.len().saturating_sub(capacity));
    }

    pub fn record_end(&mut self, sequence: u64, status: Option<u16>, outcome: Option<Outcome>) {
        let index = self.find_index(sequence);
        if let Some(entry) = self.entries.get_mut(index).filter(|entry| entry.sequence == sequence)
        {
            entry.status = status;
            entry.outcome = outcome;
            entry.ended = Some(Timestamp::now());
        }
    }

    pub fn find_matching<'a>(&'a self, matcher: &'a Match) -> impl Iterator<Item = &'a Request> {
        self.entries
            .range(self.find_index(matcher.first_sequence())..)
            .filter(|entry| matcher.matches(entry))
    }

    /// Returns the matching requests that ended since the last call with `cursor`, so that a waiter
    /// does not rescan the log.
    pub fn find_newly_ended(&self, matcher: &Match, cursor: &mut LogCursor) -> Vec<&Request> {
        let unseen = self
            .entries
            .range(self.find_index(cursor.next_sequence.max(matcher.first_sequence()))..);
        let previously_pending = cursor.pending.iter().filter_map(|sequence| {
            self.entries.get(self.find_index(*sequence)).filter(|entry| entry.sequence == *sequence)
        });
        let (mut ended, pending): (Vec<_>, Vec<_>) =
            previously_pending.chain(unseen).partition(|entry| entry.ended.is_some());
        *cursor = LogCursor {
            next_sequence: self.request_count + 1,
            pending: pending.iter().map(|entry| entry.sequence).collect(),
        };
        ended.retain(|entry| matcher.matches(entry));
        ended
    }

    pub fn format_recent(&self, count: usize) -> String {
        let entries = self.entries.range(self.entries.len().saturating_sub(count)..);
        entries.map(|entry| format!("{entry}\n")).collect()
    }

    fn find_index(&self, sequence: u64) -> usize {
        self.entries.partition_point(|entry| entry.sequence < sequence)
    }
}
