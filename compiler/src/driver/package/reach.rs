//! What a new package lets its plugin run, reach or read that the one before it did not.

use agentbake_backends::artifact::Baked;
use agentbake_backends::review::diff::{self, Action, Change, Kind, Risk};
use agentbake_ir::{Code, Project};

use super::installed::Installed;
use super::listing::Progress;
use super::review::Review;
use super::workspace::Workspace;
use super::{Origin, Outcome};
use crate::lock::State;
use crate::{Overlay, driver};

impl Workspace {
    /// The changes from `old` to the package at `new` that the user should see before taking them.
    /// A server that connects or starts in any other way counts, since its tokens follow it.
    pub(super) fn widening(
        &self,
        old: &Installed,
        new: &Overlay,
        progress: &dyn Progress,
    ) -> Outcome<Vec<Change>> {
        // A disabled plugin is compared too, or enabling it would widen its reach unseen.
        let at = |root| Overlay { root, folder: new.folder.clone(), enable: Some(old.name.clone()) };
        let temporary = driver::temporary()?;
        let locked = temporary.path().join("locked");
        let origin = old.lock.as_ref().and_then(|entry| Origin::at_commit(&entry.source, &self.project));
        let is_fetched = self.state(old) != State::Locked
            && origin.is_some_and(|it| it.stage(&locked, &self.project, progress).is_ok());
        let before = self.wiring(&at(if is_fetched { locked } else { self.project.join(&old.folder) }))?;
        let mut changes = diff::changes(&before, &self.wiring(&at(new.root.clone()))?);
        changes.retain(|change| change.risk == Risk::High || asks_for_variable(change));
        Ok(changes)
    }

    /// The plugin with the user's settings, but by itself: a host that another server uses is new to it.
    fn wiring(&self, overlay: &Overlay) -> Outcome<Baked> {
        let mut project = Project::default();
        if overlay.root.exists() {
            let mut review = Review::of(&self.project, overlay)?;
            if review.plugin.is_none() {
                review = Review::alone(overlay)?;
            }
            (project.plugins, project.skipped) = (Vec::from_iter(review.plugin), review.skipped);
        }
        Ok(Baked::without_files(&project))
    }
}

/// A server that wants a variable outside `allow-env` is skipped, so that is where it shows.
fn asks_for_variable(change: &Change) -> bool {
    let is_asking =
        |it: &diff::Detail| it.field == Code::EnvNotAllowed.name() && it.action != Action::Removed;
    change.kind == Kind::Skipped && change.details.iter().any(is_asking)
}
