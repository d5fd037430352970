//! Each format of plugin, skill and server, as it is read.

mod agent_plugins;
mod agreement;
mod credentials;
mod formats;
mod servers;
mod skills;
