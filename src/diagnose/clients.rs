//! Tells apart the clients that share a name, as the many operators called `manager` do.

use foldhash::{HashMap, HashSet};

use super::{Call, Name, Names};

const SERVICE_ACCOUNT: &str = "system:serviceaccount:";
/// What build tools and libraries call a program that nobody has named.
const NAMELESS: [&str; 8] = [
    "manager",
    "main",
    "operator",
    "controller",
    "app",
    "server",
    "Go-http-client",
    "python-requests",
];

/// `manager` becomes `manager (shop:cart-operator)`, or with no user `manager (10.0.3.7)`.
pub fn tell_apart(calls: &mut [Call], names: &mut Names) {
    let nameless: Vec<Name> = NAMELESS.iter().filter_map(|name| names.find(name)).collect();
    let is_nameless = |call: &Call| call.client.is_some_and(|client| nameless.contains(&client));
    let mut users: HashMap<Option<Name>, HashSet<Name>> = HashMap::default();
    let mut addresses: HashMap<Option<Name>, HashSet<Name>> = HashMap::default();
    for call in calls.iter().filter(|call| is_nameless(call)) {
        users.entry(call.client).or_default().extend(call.user);
        addresses.entry(call.client).or_default().extend(call.address);
    }
    for call in calls.iter_mut().filter(|call| is_nameless(call)) {
        let mark = match (users[&call.client].len(), addresses[&call.client].len()) {
            (2.., _) => call.user,
            (0, 2..) => call.address,
            _ => None,
        };
        if let Some((client, mark)) = names.get(call.client).zip(names.get(mark)) {
            let name = format!("{client} ({})", mark.strip_prefix(SERVICE_ACCOUNT).unwrap_or(mark));
            call.client = Some(names.intern(&name));
        }
    }
}
