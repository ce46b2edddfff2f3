//! What `tail` says as it runs.

use super::{account, delivery};
use crate::model::{Bystander, IncidentSpan, Instant};
use crate::render::text::{counted, number};
use crate::tail::Notice;
use crate::tail::follow::{FileNotice, News};
use crate::tail::incidents::{Bulletin, IncidentStatus, LostLease};

pub fn lines(notice: Notice<'_>) -> Vec<String> {
    vec![match notice {
        Notice::Incident(bulletin) => return about_an_incident(*bulletin).into_iter().collect(),
        Notice::Files(news) => about_files(news),
        Notice::NoFileYet => "no file matches yet; waiting for one".into(),
        Notice::Damage(kind, damage) => {
            let place = damage.places.first().and_then(|place| place.rsplit_once(':'));
            format!("{} in {}", account::extent(kind, damage), place.map_or("", |(file, _)| file))
        }
        Notice::Untested(release) => account::untested(release),
        Notice::DayAssumed(day) => format!("taking a time with no date as on {}", day.format("%F")),
        Notice::ZoneInferred { file, offset } => format!(
            "inferred {offset} for {file}, which lines it up with the audit log or etcd's; --timezone overrides it"
        ),
        Notice::Blind { run, has_etcds_log } => {
            return account::little::blind(&run, None, has_etcds_log);
        }
        Notice::NoLongerBlind => "the logs show slow requests from here on".into(),
        Notice::Retrying { receiver, why } => {
            format!("cannot deliver to {receiver}: {why}; retrying, and reading waits")
        }
        Notice::DeliveringAgain => "delivering again".into(),
        Notice::Rejected { spans, remarks } => {
            format!("the receiver rejected {}: {}", counted(spans, "span"), remarks.join("; "))
        }
        Notice::ReceiverWarns(warning) => format!("the receiver warns: {warning}"),
        Notice::GaveUp(failure, transport) => return delivery::explain(failure, transport),
        Notice::CannotSave(error) => {
            format!("{error:#}; still sending, but a restart would send some spans again")
        }
        Notice::SavingAgain => "the state is being saved again".into(),
        Notice::SkipRefused => {
            "an earlier run with --from-end saved no position: reading every log from its beginning"
                .into()
        }
        Notice::SkipUnrecorded { folder, cause } => format!(
            "gap: no position can be kept in {} ({cause}), so --from-end skips all that was written since any earlier run",
            folder.display()
        ),
        Notice::Stopped { sent, rejected, on_disk, piped, incidents } => {
            let mut line =
                format!("stopped: {} sent, {} rejected", counted(sent, "span"), number(rejected));
            if on_disk > 0 {
                line += &format!("; {} left for the next run", counted(on_disk, "byte"));
            }
            if incidents > 0 {
                line += &format!("; {} still to be sent", counted(incidents, "incident"));
            }
            if piped > 0 {
                line += &format!("; {} of standard input not delivered", counted(piped, "byte"));
            }
            line
        }
    }]
}

fn about_an_incident(bulletin: Bulletin) -> Option<String> {
    let time = |instant: Instant, clock| format!("{} {clock}", instant.at(clock).format("%F %T"));
    let root_cause = |incident: &IncidentSpan, label: &str| match &incident.reason {
        Some(reason) => format!("{label} ({reason}): {}", incident.why),
        None => format!("{label}: {}", incident.why),
    };
    Some(match bulletin {
        Bulletin::Opened(IncidentStatus { whole, clock }) => {
            let (start, why) =
                (time(whole.interval.start, clock), root_cause(&whole, "Root cause so far"));
            format!("incident opened: from {start}, {}. {why}", whole.headline)
        }
        Bulletin::Ended(IncidentStatus { whole, clock }) => {
            let (start, length) =
                (time(whole.interval.start, clock), whole.interval.length().rough());
            let requests = match (whole.requests, whole.failed) {
                (0, _) => String::new(),
                (all, 0) => format!(", with {}", counted(all, "slow request")),
                (all, failed) => format!(
                    ", with {}, of which {} failed",
                    counted(all, "slow or failed request"),
                    number(failed)
                ),
            };
            let why = root_cause(
                &whole,
                if whole.piece > 1 { "Root cause in its last minutes" } else { "Root cause" },
            );
            format!("incident ended: it lasted {length} from {start}{requests}. {why}")
        }
        Bulletin::Withdrawn(IncidentStatus { whole, clock }) => format!(
            "incident ended: what began at {} has turned out to be planned work, a part of another incident, or not the control plane's",
            time(whole.interval.start, clock)
        ),
        Bulletin::LeaseLost(LostLease { lease, time: lost, is_stated, clock }) => {
            let what = if is_stated {
                "its holder gave it up"
            } else {
                "its renewal ran past the deadline"
            };
            format!("lease lost: {lease} at {}, when {what}", time(lost, clock))
        }
        Bulletin::Judged { server, why: Some(why) } => {
            let what = match why {
                Bystander::Quotation => "only to quote lines of a log",
                Bystander::OtherEtcd => "to be of an etcd cluster that the apiservers do not use",
                Bystander::AddOn => "to be an aggregated API server",
            };
            format!("so far {server} seems {what}, so no incident rests on its log")
        }
        Bulletin::Judged { server, why: None } => {
            format!(
                "later lines show that {server} may be the control plane's, so its log counts again"
            )
        }
        Bulletin::Confirmed { .. } => return None,
    })
}

fn about_files(news: News) -> String {
    match news {
        News::Found(path) => format!("following {path}"),
        News::Gone(path) => format!("{path} is gone, and all that was read of it is delivered"),
        News::Archive(path) => {
            format!("passing over {path}, which is an archive; klogspan replay reads it")
        }
        News::Moved { link, from } => format!(
            "gap: {link} no longer leads to {from}; any file that it led to in between is not read, so follow a glob instead"
        ),
        News::Dangling { link, destination, cause } => format!(
            "gap: cannot read {link}, a link to {destination}: {cause}; in a container, mount that folder too"
        ),
        News::File(FileNotice::Gap { file, bytes: Some(bytes) }) => {
            format!(
                "gap: {} of {file} were gone before they were delivered",
                counted(bytes, "byte")
            )
        }
        News::File(FileNotice::Gap { file, bytes: None }) => format!(
            "gap: {file} was truncated, deleted or damaged; lines after the last that was read may be lost"
        ),
        News::File(FileNotice::CopyTruncate { file }) => format!(
            "{file} is rotated by copytruncate, which loses what is written between the copy and the truncation"
        ),
        News::File(FileNotice::Unreadable { file, cause }) => {
            format!("cannot read {file}: {cause}")
        }
    }
}
