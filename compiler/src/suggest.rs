//! Help for a name that is nearly right.

use agentbake_ir::text::listed;

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance costs the product of two lengths, and nobody mistypes a name this long.
    if name.len() > 256 {
        return None;
    }
    let fold = |text: &str| text.to_lowercase().replace(['-', '_'], "");
    let name = fold(name);
    let scored = candidates.into_iter().filter(|candidate| candidate.len() <= 256).filter_map(|candidate| {
        let folded = fold(candidate);
        let distance = strsim::osa_distance(&name, &folded);
        let tail = folded.rsplit('/').next() == Some(name.as_str());
        (tail || distance <= name.chars().count().max(folded.chars().count()).div_ceil(3))
            .then_some((distance, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// Bounds the search for slips. Each search costs as much as there are candidates, and nobody who
/// has thousands of unknown names mends them one by one.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    const SEARCHES: usize = 20;

    /// Whether one more search may be made.
    pub fn spend(&mut self) -> bool {
        self.spent += 1;
        self.spent <= Self::SEARCHES
    }

    /// [`help`], while the budget lasts.
    pub fn help<'a>(&mut self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
        if self.spend() { help(name, candidates) } else { help(name, []) }
    }
}

/// "did you mean …", or else `advice`.
pub fn or<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, advice: &str) -> String {
    nearest(name, candidates).map_or(advice.to_owned(), |near| format!("did you mean `{near}`?"))
}

/// "did you mean …", or else the choices if they are few.
pub fn help<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    let choices = (1..=16).contains(&candidates.len()).then(|| format!("use {}", listed(&candidates, "or")));
    or(name, candidates, choices.as_deref().unwrap_or("correct it or remove it"))
}
