//! Which calls the page keeps, where it has no room for all.

use foldhash::HashMap;

use crate::diagnose::Call;

/// The page opens with these in its list,
const SLOWEST_OF_ALL: usize = 100;
/// and choosing a listed incident puts these at the top.
const SLOWEST_OF_AN_INCIDENT: usize = 3;
/// The page lists this many, and thousands of lesser ones must not crowd out the worst.
const LISTED_INCIDENTS: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    AmongTheSlowest,
    LeadsIncident(u32),
    InIncident(u32),
    None,
}

/// The strongest claim first, and among equals the slowest. Incidents are numbered from the worst.
pub fn ranked(calls: &[Call]) -> Vec<&Call> {
    let mut slowest_first: Vec<&Call> = calls.iter().collect();
    slowest_first.sort_by_key(|call| -call.duration());
    let mut seen_in: HashMap<u32, usize> = HashMap::default();
    let mut claims = Vec::with_capacity(calls.len());
    for (place, call) in slowest_first.into_iter().enumerate() {
        let claim = match call.incident {
            _ if place < SLOWEST_OF_ALL => Priority::AmongTheSlowest,
            Some(incident) => {
                let seen = seen_in.entry(incident).or_default();
                *seen += 1;
                if *seen <= SLOWEST_OF_AN_INCIDENT && incident < LISTED_INCIDENTS {
                    Priority::LeadsIncident(incident)
                } else {
                    Priority::InIncident(incident)
                }
            }
            None => Priority::None,
        };
        claims.push((claim, call));
    }
    claims.sort_by_key(|&(claim, _)| claim);
    claims.into_iter().map(|(_, call)| call).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::samples::{call, millis};

    #[test]
    fn incidents_come_before_slower_calls_that_are_in_none() {
        let lasting = |length, incident| {
            let mut call = call(millis(0, length));
            call.incident = incident;
            call
        };
        let mut calls: Vec<_> = (0..=SLOWEST_OF_ALL).map(|_| lasting(9000, None)).collect();
        calls.extend((21..=24).map(|length| lasting(length, Some(1))));
        calls.extend((11..=14).map(|length| lasting(length, Some(0))));
        let lengths: Vec<_> =
            ranked(&calls).iter().map(|it| it.duration().whole_millis()).collect();
        assert_eq!(lengths[SLOWEST_OF_ALL - 1..], [9000, 14, 13, 12, 24, 23, 22, 11, 21, 9000]);
    }
}
