//! Adds up a report's figures as its calls go by, and keeps only the length of each.

use super::clients::{self, Namesakes};
use super::figures::{Figures, Percentiles, Tallies, Tally, ranked, tally_webhooks};
use super::{Call, Name, Names};
use crate::model::{Cause, Duration, SLOW};

const SLOWEST: usize = 20;

#[derive(Default)]
pub struct FigureCounter {
    figures: Figures,
    lengths: Vec<Duration>,
    /// A client with no name of its own comes with its user and its address, which may give it one.
    clients: Tallies<(Name, [Option<Name>; 2])>,
    servers: Tallies,
    users: Tallies,
    resources: Tallies,
    namespaces: Tallies,
    webhooks: Tallies,
    conversions: Tallies,
}

impl FigureCounter {
    /// Of two requests that are equally slow, the first to be added ranks higher.
    pub fn add(&mut self, call: &Call, names: &Names) {
        self.rank(call, names);
        let (figures, length) = (&mut self.figures, call.duration());
        figures.split += call.split;
        figures.calls_by_cause[call.cause as usize] += 1;
        figures.has_quick_failures |= length < SLOW && call.has_failed;
        if !call.is_request() {
            figures.background += 1;
            return;
        }
        figures.requests += 1;
        figures.failed += u64::from(call.has_failed);
        figures.requests_by_cause[call.cause as usize] += 1;
        match call.status {
            Some(status) => *figures.statuses.entry(status).or_default() += 1,
            None if call.is_unfinished => figures.unfinished += 1,
            None => figures.without_status += 1,
        }
        self.lengths.push(length);
        let place = figures.slowest.partition_point(|slower| slower.duration() >= length);
        if place < SLOWEST {
            figures.slowest.insert(place, call.clone());
            figures.slowest.truncate(SLOWEST);
        }
    }

    fn rank(&mut self, call: &Call, names: &Names) {
        let count = |tally: &mut Tally| tally.add_share(call, call.duration());
        for (tallies, name) in [
            (&mut self.servers, call.server),
            (&mut self.users, call.user),
            (&mut self.resources, call.resource),
            (&mut self.namespaces, call.namespace),
        ] {
            name.into_iter().for_each(|name| count(tallies.entry(name).or_default()));
        }
        if let Some(client) = call.client {
            let is_nameless = clients::is_nameless(&names[client]);
            let marks = if is_nameless { [call.user, call.address] } else { [None; 2] };
            count(self.clients.entry((client, marks)).or_default());
        }
        tally_webhooks(&mut self.webhooks, call, Cause::Webhook);
        tally_webhooks(&mut self.conversions, call, Cause::Conversion);
    }

    pub fn finish(mut self, namesakes: &Namesakes, names: &mut Names) -> Figures {
        let mut clients = Tallies::default();
        for ((client, marks), tally) in self.clients {
            clients.entry(namesakes.name_of(client, marks, names)).or_default().absorb(tally);
        }
        namesakes.tell_apart(&mut self.figures.slowest, names);
        Figures {
            percentiles: percentiles(&mut self.lengths),
            clients: ranked(clients),
            servers: ranked(self.servers),
            users: ranked(self.users),
            resources: ranked(self.resources),
            namespaces: ranked(self.namespaces),
            webhooks: ranked(self.webhooks),
            conversions: ranked(self.conversions),
            ..self.figures
        }
    }
}

fn percentiles(lengths: &mut [Duration]) -> Percentiles {
    if lengths.is_empty() {
        return Percentiles::default();
    }
    let [p50, p90, p99, max] = [50, 90, 99, 100].map(|percent| {
        let slower = lengths.len() * (100 - percent) / 100;
        *lengths.select_nth_unstable_by_key(slower, |&length| -length).1
    });
    Percentiles { p50, p90, p99, max }
}
