use super::AttemptOutcome::{Conflict, ErrorInBlock, Failed, NoFailure};
use super::*;
use crate::diagnose::calls::samples::millis;

const KNOWN: Deadline = Deadline::Known(Duration::seconds(10));
const USUAL: Deadline = Deadline::Usual(Duration::seconds(10));

/// Each is a verb and its client, a start, an end and an outcome.
fn judged(deadline: Deadline, requests: &[(&str, i64, i64, AttemptOutcome)]) -> (Risk, i64) {
    let mut names = Names::default();
    let attempt = |&(request, start, end, outcome): &(&str, i64, i64, AttemptOutcome)| Attempt {
        lease: names.intern("ops/lock"),
        asker: Candidate { client: names.intern_given(&request[3..]), address: None, user: None },
        interval: millis(start, end),
        is_write: request.starts_with("PUT"),
        outcome,
        stated_deadline: None,
        is_selected: true,
    };
    let attempts: Vec<_> = requests.iter().map(attempt).collect();
    let mut renewals = Vec::new();
    renewal::judge_all(&attempts, |_| Some(deadline), &mut renewals);
    let worst = worst_of_each(&renewals).remove(0);
    (worst.risk, worst.renewal.length().whole_millis())
}

#[test]
fn a_renewal_is_all_attempts_until_an_update_succeeds() {
    let before_0_30 = [("GET", 0, 4000, NoFailure), ("PUT", 4005, 7000, NoFailure)];
    assert_eq!(judged(KNOWN, &before_0_30), (Risk::Real, 7000));
    let from_0_30 = [("PUT", 0, 5005, ErrorInBlock), ("GET", 5010, 10_009, NoFailure)];
    assert_eq!(judged(USUAL, &from_0_30), (Risk::Lost, 10_009));
    let refused = [0, 2000, 4000, 6000].map(|start| ("PUT", start, start + 5, Failed));
    assert_eq!(judged(KNOWN, &refused), (Risk::Real, 6005));
    let two = [("PUT", 0, 4000, NoFailure), ("PUT", 6000, 10_000, NoFailure)];
    assert_eq!(judged(KNOWN, &two), (Risk::None, 4000));
}

#[test]
fn only_a_known_deadline_reassures() {
    let risks =
        [KNOWN, USUAL, Deadline::Unknown].map(|it| judged(it, &[("PUT", 0, 900, NoFailure)]).0);
    assert_eq!(risks, [Risk::None, Risk::Unknown, Risk::Unknown]);
}

#[test]
fn one_conflict_is_no_alarm() {
    assert_eq!(judged(KNOWN, &[("PUT", 0, 900, Conflict)]).0, Risk::None);
    assert_eq!(judged(KNOWN, &[("PUT", 0, 900, ErrorInBlock)]).0, Risk::Possible);
}

#[test]
fn a_success_after_the_usual_deadline_shows_a_longer_one() {
    let slow = [("PUT", 0, 12_000, NoFailure)];
    assert_eq!(judged(Deadline::Unknown, &slow).0, Risk::Unknown);
    assert_eq!(judged(KNOWN, &slow).0, Risk::Lost);
}

#[test]
fn a_candidate_on_standby_risks_nothing() {
    let both = [("PUT a", 0, 900, NoFailure), ("GET b", 100, 10_100, NoFailure)];
    assert_eq!(judged(KNOWN, &both), (Risk::None, 900));
    assert_eq!(judged(Deadline::Unknown, &both[1..]).0, Risk::Possible);
}
