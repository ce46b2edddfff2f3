//! Tells apart the clients that share a name, as the many operators called `manager` do.

use foldhash::{HashMap, HashSet};

use super::{Call, Name, Names};
use crate::model::SERVICE_ACCOUNT;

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

pub fn is_nameless(client: &str) -> bool {
    NAMELESS.contains(&client)
}

/// The users and the addresses that each such name has come with so far, up to two of each.
#[derive(Default)]
pub struct Namesakes(HashMap<Name, [HashSet<Name>; 2]>);

impl Namesakes {
    pub fn note(&mut self, call: &Call, names: &Names) {
        if let Some(client) = call.client.filter(|&client| is_nameless(&names[client])) {
            for (known, mark) in
                self.0.entry(client).or_default().iter_mut().zip([call.user, call.address])
            {
                known.extend(mark.filter(|_| known.len() < 2));
            }
        }
    }

    #[cfg(feature = "cli")]
    pub fn drop_the_forgotten(&mut self, names: &Names) {
        self.0.retain(|&client, _| !names[client].is_empty());
    }

    pub fn tell_apart(&self, calls: &mut [Call], names: &mut Names) {
        for call in calls {
            call.client = call.client.map(|it| self.name_of(it, [call.user, call.address], names));
        }
    }

    /// `manager` becomes `manager (shop:cart-operator)`, or with no user `manager (10.0.3.7)`.
    pub fn name_of(
        &self,
        client: Name,
        [user, address]: [Option<Name>; 2],
        names: &mut Names,
    ) -> Name {
        let mark =
            match self.0.get(&client).map(|[users, addresses]| (users.len(), addresses.len())) {
                Some((2.., _)) => user,
                Some((0, 2..)) => address,
                _ => None,
            };
        let Some(mark) = names.get(mark) else { return client };
        let mark = mark.strip_prefix(SERVICE_ACCOUNT).unwrap_or(mark);
        names.intern(&format!("{} ({mark})", &names[client]))
    }
}
