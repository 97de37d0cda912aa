//! Finds the name that a mistyped word was meant to be.

/// The name that a word is a slip for, or the only one that it begins. A looser match would often mislead.
pub fn misspelt<'a>(word: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let word = normalised(word);
    let allowed = match word.len() {
        3..8 => 1,
        8..50 => 2,
        _ => return None,
    };
    let distances = names.clone().map(|name| (strsim::osa_distance(&word, name), name));
    let closest = distances.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance);
    closest.map(|(_, name)| name).or_else(|| {
        let mut begun = names.filter(|name| word.len() > 3 && name.starts_with(&word));
        begun.next().filter(|first| begun.all(|other| other == *first))
    })
}

/// The case of a single letter matters.
pub fn normalised(word: &str) -> String {
    if word.len() == 1 { word.into() } else { word.to_ascii_lowercase().replace('_', "-") }
}
