//! Whether a refusal is a trace's own fault.
//!
//! One refusal proves nothing: a balancer may have one bad backend. So the suspect is sent again,
//! mixed with a witness, a trace that the receiver took before. It is poison only if it is refused
//! every time while the witness is taken every time.

/// How often each must happen. A backend that fails at random fakes that about once in a billion.
const PROOF: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Party {
    Suspect,
    Witness,
}

#[derive(Default)]
pub struct Trial {
    turns: u64,
    suspect_refused: u32,
    witness_taken: u32,
}

impl Trial {
    /// If the two alternated, a balancer that takes its backends in turn could give the suspect the
    /// bad one every time. This order, the Thue-Morse sequence, has no period to fall in step with.
    pub fn call_next(&mut self) -> Party {
        let turn = self.turns;
        self.turns += 1;
        if turn.count_ones().is_multiple_of(2) { Party::Suspect } else { Party::Witness }
    }

    pub fn note_suspect_refused(&mut self) {
        self.suspect_refused += 1;
    }

    pub fn note_witness_taken(&mut self) {
        self.witness_taken += 1;
    }

    /// The receiver is not known to take good traces, so its refusals so far count for nothing.
    pub fn start_over(&mut self) {
        self.suspect_refused = 0;
        self.witness_taken = 0;
    }

    /// Pauses in the first half are time enough for a passing fault to pass.
    pub fn is_in_first_half(&self) -> bool {
        self.suspect_refused <= PROOF / 2
    }

    pub fn proves_poison(&self) -> bool {
        self.suspect_refused >= PROOF && self.witness_taken >= PROOF
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Verdict {
        Delivered,
        Poison,
        StillTrying,
    }

    fn verdict(mut takes: impl FnMut(usize, Party) -> bool) -> Verdict {
        let mut trial = Trial::default();
        for request in 0..1000 {
            let party = trial.call_next();
            match (party, takes(request, party)) {
                (Party::Suspect, true) => return Verdict::Delivered,
                (Party::Suspect, false) => trial.note_suspect_refused(),
                (Party::Witness, true) => trial.note_witness_taken(),
                (Party::Witness, false) => trial.start_over(),
            }
            if trial.proves_poison() {
                return Verdict::Poison;
            }
        }
        Verdict::StillTrying
    }

    #[test]
    fn a_trace_that_alone_is_always_refused_is_poison() {
        assert_eq!(verdict(|_, party| party == Party::Witness), Verdict::Poison);
        assert_eq!(
            verdict(|request, party| request > 50 && party == Party::Witness),
            Verdict::Poison
        );
    }

    #[test]
    fn a_receiver_that_refuses_everything_proves_nothing() {
        assert_eq!(verdict(|_, _| false), Verdict::StillTrying);
    }

    #[test]
    fn no_mix_of_good_and_bad_backends_taken_in_turn_loses_a_trace() {
        for backends in 1..=12 {
            for good_ones in 1..1_u32 << backends {
                let takes = |request: usize, _| good_ones >> (request % backends) & 1 == 1;
                assert_eq!(verdict(takes), Verdict::Delivered, "{good_ones:0backends$b}");
            }
        }
    }

    #[test]
    fn backends_taken_at_random_lose_no_trace() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let share_of_good = 0.1 + 0.8 * random.f64();
            assert_eq!(verdict(|_, _| random.f64() < share_of_good), Verdict::Delivered);
        }
    }
}
