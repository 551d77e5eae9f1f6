//! Diffs of printed IR that are not swamped by renumbering.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

/// The hunks of a unified diff from `old`, [renumbered](renumber_like), to `new`.
pub(crate) fn unified(old: &str, new: &str, prefixes: &[&str]) -> String {
    let renumbered = renumber_like(old, new, prefixes);
    TextDiff::from_lines(if renumbered == new { old } else { &renumbered }, new).unified_diff().to_string()
}

/// The text `old` with its local names changed to those that `new` seems to have for the same things. A local name is
/// one of the `prefixes` and a number. One without a counterpart gets a `'`.
///
/// The renaming is one to one, so a wrong guess makes a diff longer but never hides a change.
pub fn renumber_like(old: &str, new: &str, prefixes: &[&str]) -> String {
    let prefix_of = |word: &str| {
        let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
        prefixes.iter().copied().find(|&known| known == prefix && prefix.len() < word.len())
    };
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let shapes = |lines: &[&str]| -> Vec<String> {
        lines.iter().map(|line| words(line).map(|word| prefix_of(word).unwrap_or(word)).collect()).collect()
    };

    // Lines that match but for their numbers vote. Definitions outweigh any uses; a name that starts a line or is
    // mentioned for the first time is taken for one.
    let (old_firsts, new_firsts) = (first_mentions(old), first_mentions(new));
    let is_first =
        |firsts: &BTreeSet<&str>, word: &str| firsts.get(word).is_some_and(|&first| std::ptr::eq(first, word));
    let mut votes = BTreeMap::<(&str, &str), (usize, usize)>::new();
    let changes = capture_diff_slices(Algorithm::Myers, &shapes(&old_lines), &shapes(&new_lines));
    for change in changes.iter().filter(|change| change.tag() == DiffTag::Equal) {
        for (old_line, new_line) in old_lines[change.old_range()].iter().zip(&new_lines[change.new_range()]) {
            let pairs = words(old_line.trim_start()).zip(words(new_line.trim_start())).enumerate();
            for (place, pair) in pairs.filter(|(_, (old, new))| prefix_of(old).and(prefix_of(new)).is_some()) {
                let defines = place == 0 || (is_first(&old_firsts, pair.0) && is_first(&new_firsts, pair.1));
                let (definitions, mentions) = votes.entry(pair).or_default();
                (*definitions, *mentions) = (*definitions + usize::from(defines), *mentions + 1);
            }
        }
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_by_key(|&(_, weight)| Reverse(weight));
    let (mut renamed, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for ((old_name, new_name), _) in votes {
        if !renamed.contains_key(old_name) && taken.insert(new_name) {
            renamed.insert(old_name, new_name);
        }
    }

    let rename = |word| match renamed.get(word) {
        Some(&new_name) => [new_name, ""],
        None => [word, if prefix_of(word).is_some() { "'" } else { "" }],
    };
    words(old).flat_map(rename).collect()
}

/// Each word of a text, as the slice where it first appears.
fn first_mentions(text: &str) -> BTreeSet<&str> {
    let mut firsts = BTreeSet::new();
    words(text).for_each(|word| _ = firsts.insert(word));
    firsts
}

/// Splits a text into words, quoted strings and single other characters. A word takes in a sigil such as `@`.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || "_.$@%".contains(c);
    std::iter::from_fn(move || {
        let length = match text.chars().next()? {
            '"' => text[1..].find(['"', '\n']).map_or(1, |end| end + 2),
            first if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            other => other.len_utf8(),
        };
        let word;
        (word, text) = text.split_at(length);
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::unified;

    #[test]
    fn renumbering_is_no_change_but_another_operand_is() {
        let old = "v0 = in\nv1 = dead\nv2 = neg v0\nv3 = not v2\nout v2, @v2\n";
        let new = "v0 = in\nv1 = neg v0\nv2 = not v1\nout v2, @v2\n";
        let expected =
            "@@ -1,5 +1,4 @@\n v0 = in\n-v1' = dead\n v1 = neg v0\n v2 = not v1\n-out v1, @v2\n+out v2, @v2\n";
        assert_eq!(unified(old, new, &["v"]), expected);

        let (old, new) = ("f(v5)\nv1 = copy v5\nout v1, v1\n", "f(v0)\nout v0, v0\n");
        assert_eq!(unified(old, new, &["v"]), "@@ -1,3 +1,2 @@\n f(v0)\n-v1' = copy v0\n-out v1', v1'\n+out v0, v0\n");
    }
}
