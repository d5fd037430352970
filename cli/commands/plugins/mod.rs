//! `agentbake plugins …`.

mod progress;
mod report;

use std::path::PathBuf;

use agentbake_compiler::driver::package::{self, Installed, Origin, Source, Workspace};
use clap::Subcommand;

use self::progress::Bar;
use self::report::{Report, Reporter, View};
use super::Outcome;

/// Install, update, remove, pack and export plugins
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The project's folder
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// How to print the result; JSON goes to stdout, for a failure too
    #[arg(long, global = true, value_enum, default_value_t)]
    format: View,
}

#[derive(Subcommand)]
enum Action {
    /// Check a package, copy it into plugins/ and record it in agentbake.lock
    Install {
        /// A folder, a ZIP or a git URL
        #[arg(required_unless_present = "files")]
        source: Option<String>,
        /// The branch, tag or commit of a git source
        #[arg(long)]
        rev: Option<String>,
        /// The plugin's folder within the source
        #[arg(long, value_name = "DIR")]
        path: Option<String>,
        /// Take the package from a JSON list of files; `-` is standard input
        #[arg(long, value_name = "FILE", conflicts_with_all = ["source", "rev", "path"])]
        files: Option<PathBuf>,
        /// Replace the plugin if it is there
        #[arg(long)]
        force: bool,
    },
    /// Restore the plugins that agentbake.lock records
    Sync {
        /// The plugins to restore [default: all that are locked]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Discard local edits
        #[arg(long)]
        force: bool,
    },
    /// Move plugins on to what their sources hold now
    Update {
        /// The plugins to update [default: all that have a source]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Follow this branch, tag or commit from now on
        #[arg(long, requires = "names")]
        rev: Option<String>,
        /// Take a new host, command or variable, and discard local edits
        #[arg(long)]
        force: bool,
    },
    /// Show each plugin, its source and whether it was edited
    List,
    /// Show a plugin's files
    Files { name: String },
    /// Delete a plugin's folder and its entry in agentbake.lock; its data stays
    Remove {
        name: String,
        /// Also if it was edited, or is not in agentbake.lock
        #[arg(long)]
        force: bool,
    },
    /// Let builds include a plugin again
    Enable { name: String },
    /// Keep a plugin, but leave it out of builds
    Disable { name: String },
    /// Write an Agent Plugins package as a reproducible ZIP
    Pack {
        name: String,
        /// Where to write it [default: NAME.zip]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write the project's own skills and servers, or any plugin, as an Agent Plugins ZIP
    Export {
        /// A plugin [default: the project's own]
        name: Option<String>,
        /// Where to write it [default: NAME.zip]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

impl Args {
    pub fn run(self) -> Outcome {
        let reporter = Reporter { view: self.format, project: &self.project };
        reporter.finish(
            Workspace::open(&self.project).and_then(|workspace| self.action.run(workspace, &reporter)),
        )
    }
}

impl Action {
    fn run(self, mut workspace: Workspace, reporter: &Reporter<'_>) -> package::Outcome<Report> {
        let bar = || Bar::new(reporter.view == View::Text);
        Ok(match self {
            Self::Install { source, rev, path, files, force } => {
                let origin = match files {
                    Some(files) => Origin::Files(files),
                    None => Origin::parse(&source.unwrap_or_default(), rev, path)?,
                };
                report::installation(workspace.install(&origin, force, &bar())?)
            }
            Self::Sync { names, force } => {
                let plugins = chosen(&workspace, &names, |_| true)?;
                reporter.each(&plugins, |plugin| {
                    let restored = workspace.sync(plugin, force, &bar())?;
                    Ok(restored.map_or_else(|| report::unchanged(&plugin.name), report::installation))
                })
            }
            Self::Update { names, rev, force } => {
                let plugins = chosen(&workspace, &names, |source| *source != Source::Files)?;
                reporter.each(&plugins, |plugin| {
                    let updated = workspace.update(plugin, rev.as_deref(), force, &bar())?;
                    Ok(report::installation(updated))
                })
            }
            Self::List => {
                let with_state = |plugin: Installed| (workspace.state(&plugin), plugin);
                report::plugins(&workspace.plugins()?.into_iter().map(with_state).collect::<Vec<_>>())
            }
            Self::Files { name } => report::files(&name, &workspace.files(&name)?),
            Self::Remove { name, force } => {
                let plugin = workspace.find(&name)?;
                let has_settings = workspace.has_settings(&plugin.name)?;
                workspace.remove(&plugin, force)?;
                report::removal(&plugin, has_settings)
            }
            Self::Enable { ref name } | Self::Disable { ref name } => {
                let (plugin, enabled) = (workspace.find(name)?, matches!(self, Self::Enable { .. }));
                report::switch(&plugin.name, enabled, workspace.set_enabled(&plugin, enabled)?)
            }
            Self::Pack { name, out } => report::archive(package::pack(&workspace, &name, out.as_deref())?),
            Self::Export { name, out } => {
                report::archive(package::export(&workspace, name.as_deref(), out.as_deref())?)
            }
        })
    }
}

/// The plugins with these names or, without any, each locked one whose source `suits`.
fn chosen(
    workspace: &Workspace,
    names: &[String],
    suits: fn(&Source) -> bool,
) -> package::Outcome<Vec<Installed>> {
    if !names.is_empty() {
        return names.iter().map(|name| workspace.find(name)).collect();
    }
    let mut plugins = workspace.plugins()?;
    plugins.retain(|plugin| plugin.lock.as_ref().is_some_and(|entry| suits(&entry.source)));
    Ok(plugins)
}

/// What `baked.attach` runs. The request comes on standard input
#[derive(clap::Args)]
pub struct Attach {
    /// The artifact that the packages join
    #[arg(long, value_name = "DIR")]
    baked: PathBuf,
    /// An empty folder, in which `artifact/` is written
    #[arg(long, value_name = "DIR")]
    work: PathBuf,
}

impl Attach {
    pub fn run(self) -> Outcome {
        let attached = package::attach::attach(std::io::stdin().lock(), &self.baked, &self.work);
        Reporter { view: View::Json, project: &self.work }.finish(attached.map(report::attachment))
    }
}
