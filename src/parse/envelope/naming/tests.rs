use super::*;

const HEX: &str = "0123456789abcdef0123456789abcdef";

fn pod(name: &str) -> Option<Instance> {
    Some(Instance::Pod(name.into()))
}

fn host(name: &str) -> Option<Instance> {
    Some(Instance::Host(name.into()))
}

#[test]
fn servers_are_named_in_any_syntax() {
    let hosted = Some(Instance::Id(format!("kube-apiserver-{HEX}").into()));
    for (envelope, expected) in [
        ("[pod/api-1/kube-apiserver] ", pod("api-1")),
        (r#"2024-02-06T13:46:02+01:00 {pod="api-1"} "#, pod("api-1")),
        (r#"{"kubernetes":{"pod_name": "api-1","host":"n1"},"log":"#, pod("api-1")),
        ("kube-apiserver-cp-yew kube-apiserver ", pod("kube-apiserver-cp-yew")),
        (&format!("/var/log/pods/kube-system_api-1_{HEX}/api/0.log:7:"), pod("api-1")),
        (r#"{"_HOSTNAME":"shop-maple","MESSAGE":"#, host("shop-maple")),
        ("Jun 27 11:26:41 ctl-rowan k3s[7716]: ", host("ctl-rowan")),
        ("2024-09-03T11:48:15+0300 rack2 kube-apiserver: ", host("rack2")),
        ("1725353295.798868 rack2 k3s[7]: ", host("rack2")),
        ("[ 1000.010000] rack2 k3s[7]: ", host("rack2")),
        ("Thu 2024-09-03 11:48:15 CEST rack2 k3s[7]: ", host("rack2")),
        ("<30>1 2024-09-03T11:48:15.1+03:00 rack2 k3s 7 - - ", host("rack2")),
        (r#"{"host":{"name":"rack2"},"message":"#, host("rack2")),
        ("kube-system/kube-apiserver-cp1[kube-apiserver]: ", pod("kube-apiserver-cp1")),
        (r#"{"kubernetes":{"pod":{"name":"api-1"}},"message":"#, pod("api-1")),
        ("Jun 27 11:26:41 rack2 kube-apiserver-fips[7]: ", host("rack2")),
        (r#"{"query":"{p=~\"kube-apiserver-.*\"}","host":"rack2","#, host("rack2")),
        (r#"{"user_agent":"x \" pod=evil","host":"rack2","#, host("rack2")),
        (r#"{"last":"userAgent=\"pod=evil\"","host":"rack2","#, host("rack2")),
        ("kube-apiserver-old.log:12:", None),
        ("2024-03-15T02:22:09.4Z stderr F [INFO] plugin/kubernetes: ", None),
        ("2024-03-15T02:22:09.4Z INFO klog: ", None),
        ("kube-apiserver-cp1-8-2024-03-15T02:22:09.4Z ", None),
        ("kube-system etcd-cp1 etcd ", pod("etcd-cp1")),
        (&format!("7,,kube-apiserver-{HEX}"), hosted.clone()),
        (&format!("7,,kube-apiserver-audit-{HEX}"), hosted),
    ] {
        assert_eq!(instance(envelope), expected, "{envelope}");
        assert_eq!(emitter(envelope, &Log::default()).instance, expected, "{envelope}");
    }
}

#[test]
fn a_service_is_named_by_its_container_or_is_a_known_program() {
    for (envelope, expected) in [
        ("[pod/coredns-5d78c/coredns] ", "coredns"),
        ("[pod/cluster-0/syncer] ", "kube-apiserver"),
        (r#"{pod="etcd-a",container="etcd"} "#, "etcd"),
        (r#"{"kubernetes":{"pod_name":"a","container_name":"manager"},"log":"#, "manager"),
        (r#"{"container_name":"dev-cluster","log":"#, "unchanged"),
        ("kube-scheduler-cp1 kube-scheduler ", "kube-scheduler"),
        (&format!("kube-system_etcd-a_{HEX}/etcd/0.log:7:"), "etcd"),
        ("Jun 27 11:26:41 n1 kubelet[7]: ", "kubelet"),
        ("Jun 27 11:26:41 etcd-1 k3s[7]: ", "unchanged"),
        ("Jun 27 11:26:41 etcd k3s[7]: ", "unchanged"),
        (r#"{"SYSLOG_IDENTIFIER":"etcd","MESSAGE":"#, "etcd"),
        (r#"{"category": "kube-controller-manager","#, "kube-controller-manager"),
        (&format!("7,,kube-scheduler-{HEX}"), "kube-scheduler"),
        (r#"{"user_agent":"[pod/a/evil]","log":"#, "unchanged"),
        ("2024-03-15T02:22:09.4Z stderr F ", "unchanged"),
    ] {
        let log = Log {
            emitter: Emitter { service: service_named("unchanged"), instance: None },
            ..Log::default()
        };
        assert_eq!(emitter(envelope, &log).service.name(), expected, "{envelope}");
    }
}

#[test]
fn a_pods_log_has_the_pod_and_the_container_in_its_path() {
    for (path, service, instance) in [
        (
            format!("/var/log/pods/kube-system_etcd-a_{HEX}/etcd/0.log.20260102-100000.gz"),
            "etcd",
            pod("etcd-a"),
        ),
        (
            format!(r"C:\pods\kube-system_api-1_{HEX}\kube-apiserver\0.log"),
            "kube-apiserver",
            pod("api-1"),
        ),
        (format!("containers/dns-1_kube-system_coredns-{HEX}{HEX}.log"), "coredns", pod("dns-1")),
        (
            "namespaces/openshift-etcd/pods/etcd-a/etcd/etcd/logs/current.log".into(),
            "etcd",
            pod("etcd-a"),
        ),
        ("logs/etcd_1.log".into(), "kube-apiserver", None),
    ] {
        let found = log_at("name", &path).emitter;
        assert_eq!((found.service.name(), &found.instance), (service, &instance), "{path}");
    }
}

#[test]
fn a_banner_is_a_whole_line() {
    let input = Log::named("dump");
    let tail_banner = format!("==> kube-system_etcd-a_{HEX}/etcd/0.log <==");
    for (line, expected) in [
        (
            "==== START logs for container etcd of pod kube-system/etcd-a ====\r",
            Some(("etcd", pod("etcd-a"))),
        ),
        (
            "==== END logs for container etcd of pod kube-system/etcd-a ====",
            Some(("kube-apiserver", None)),
        ),
        ("* ==> kube-proxy [49a495a5a1df] <==", Some(("kube-proxy", None))),
        ("==> kubelet <==", Some(("kubelet", None))),
        ("==> Last Start <==", Some(("Last Start", None))),
        ("==> api.log <==", Some(("kube-apiserver", None))),
        (&tail_banner, Some(("etcd", pod("etcd-a")))),
        ("==== a heading ====", None),
        ("agent=\"==> etcd [1] <==\"", None),
    ] {
        let found = section(line.as_bytes(), &input);
        let found =
            found.as_ref().map(|log| (log.emitter.service.name(), log.emitter.instance.clone()));
        assert_eq!(found, expected, "{line}");
    }
}
