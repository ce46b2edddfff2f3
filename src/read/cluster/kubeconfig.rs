//! Finds the cluster and the credentials as kubectl does.

use std::path::{Path, PathBuf};

use http::HeaderValue;
use http::header::USER_AGENT;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use secrecy::ExposeSecret;

use super::failure::FetchError;

/// What the kubeconfig calls things. The providers' tools put the cluster's name and place in these.
#[derive(Clone, Debug, Default)]
pub struct ContextNames {
    pub context: String,
    pub cluster: String,
    pub user: String,
    /// With its port, and with no password.
    pub host: String,
}

/// This runs the credential plugin, if there is one, but asks nothing of the cluster.
pub async fn connect(
    file: Option<&Path>,
    context: Option<&str>,
) -> Result<(Client, ContextNames), FetchError> {
    let (mut config, mut names) = match load(file)? {
        Some(kubeconfig) => {
            let names = names_in(&kubeconfig, context);
            let options =
                KubeConfigOptions { context: context.map(Into::into), ..Default::default() };
            (Config::from_custom_kubeconfig(kubeconfig, &options).await?, names)
        }
        None => {
            let words = "there is no kubeconfig; set KUBECONFIG, or name one with --kubeconfig";
            let config = Config::incluster().ok().filter(|_| context.is_none());
            let names = ContextNames { context: "in-cluster".into(), ..Default::default() };
            (config.ok_or(FetchError::Local(words.into()))?, names)
        }
    };
    let authority = config.cluster_url.authority().map_or("", |it| it.as_str());
    names.host = authority.rsplit('@').next().unwrap_or_default().into();
    // Its own retries would not be slowed for the other requests, nor counted against our deadline.
    config.default_retry = false;
    let agent = HeaderValue::from_static(concat!("klogspan/", env!("CARGO_PKG_VERSION")));
    config.headers.push((USER_AGENT, agent));
    trim_the_token(&mut config.auth_info)?;
    Ok((Client::try_from(config)?, names))
}

/// A token's file usually ends with a line break. kubectl drops it, and kube fails or panics on it.
fn trim_the_token(user: &mut AuthInfo) -> Result<(), FetchError> {
    let inline = user.token.as_ref().map(|token| token.expose_secret().to_owned());
    let in_a_file = || std::fs::read_to_string(user.token_file.as_ref()?).ok();
    if let Some(token) = inline.or_else(in_a_file) {
        let words = "the kubeconfig's token has a character that no token can have";
        HeaderValue::from_str(token.trim()).map_err(|_| FetchError::Local(words.into()))?;
        user.token = Some(token.trim().into());
    }
    Ok(())
}

/// kubectl passes over a file in `KUBECONFIG` that does not exist, which kube takes for an error.
fn load(file: Option<&Path>) -> Result<Option<Kubeconfig>, FetchError> {
    if let Some(file) = file {
        return Ok(Some(Kubeconfig::read_from(file)?));
    }
    let mut paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG") {
        Some(list) if !list.is_empty() => std::env::split_paths(&list).collect(),
        _ => Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
    };
    paths.retain(|path| path.exists());
    let merged = paths
        .iter()
        .try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?))?;
    Ok((!paths.is_empty()).then_some(merged))
}

fn names_in(kubeconfig: &Kubeconfig, context: Option<&str>) -> ContextNames {
    let name = context.or(kubeconfig.current_context.as_deref()).unwrap_or_default();
    let chosen = kubeconfig.contexts.iter().find(|it| it.name == name);
    let chosen = chosen.and_then(|it| it.context.clone()).unwrap_or_default();
    let (cluster, user) = (chosen.cluster, chosen.user.unwrap_or_default());
    ContextNames { context: name.into(), cluster, user, host: String::new() }
}
