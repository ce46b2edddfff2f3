//! A root cause in a few words, for a row of a list.

use crate::model::Reason;

/// `a slow disk on etcd-1`
pub fn root_cause(reason: Reason, subject: Option<&str>, is_inferred: bool) -> String {
    use Reason::*;
    // The second part leads to the subject.
    let (what, lead) = match reason {
        EtcdDisk => ("a slow disk", " on "),
        EtcdPaused | ApiserverPaused => ("a lack of CPU", " on "),
        EtcdPeers => ("the network between etcd's members", ", at "),
        EtcdElection => ("an election in etcd", ", which replaced "),
        EtcdQuorum => ("a loss of etcd's quorum", ", without "),
        EtcdDefrag => ("a defragmentation", " of "),
        EtcdQuota => ("etcd's full quota", ", likely filled by "),
        EtcdUnreachable => ("no connection to etcd", " at "),
        PathToEtcd => ("the path to etcd", " from "),
        ApiserverRestart => ("a restart", " of "),
        HeavyClient => ("heavy load", " from "),
        Webhook => ("the admission webhook", " "),
        Conversion => ("the conversion webhook", " of "),
        Kms => ("the KMS plugin", " "),
        Auth => ("authentication or authorization", " by "),
        Proxy => ("the egress proxy", " "),
        Sql => ("kine's slow database", " on "),
        AggregatedApi => ("the aggregated API", " "),
        Credentials => ("rejected credentials", " of "),
        FlowControl => ("too small a priority level", ", "),
        AuditBackend => ("a slow audit webhook", " "),
        EncryptionKey => ("a missing encryption key", " for "),
        OutOfMemory => ("a lack of memory", " in "),
        HostPaused => ("a pause of the whole host", " "),
        EtcdTls => ("a bad certificate for etcd", " at "),
        EtcdDiskFull => ("a full disk", " on "),
        EtcdCrash => ("a crash", " of "),
        EtcdStopped => ("a shutdown", " of "),
        EtcdMemberDown => ("a lost member of etcd", ", "),
        EtcdCompaction => ("a compaction", " on "),
    };
    let rest = match subject {
        Some(subject) => format!("{lead}{subject}"),
        None if matches!(reason, ApiserverPaused | ApiserverRestart) => {
            format!("{lead}the apiserver")
        }
        None => String::new(),
    };
    format!("{}{what}{rest}", if is_inferred { "likely " } else { "" })
}
