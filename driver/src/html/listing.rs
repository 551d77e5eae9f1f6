//! The text of one column, with what its pass added and removed.

use rivus_ir_cfg::put;
use rivus_pass_manager::renumber_like;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::markup::{LOCAL_NAMES, escape, linked, origin_attribute};

/// The markup of `lines`, and a count of the changes since `old`.
pub fn render(lines: &[&str], old: Option<&str>) -> (String, String) {
    let old = old.map(|old| renumber_like(old, &lines.join("\n"), &LOCAL_NAMES));
    let old: Vec<_> = old.as_ref().map_or(lines.to_vec(), |old| old.lines().collect());
    let (mut html, mut added, mut removed) = (String::new(), 0, 0);
    for change in capture_diff_slices(Algorithm::Myers, &old, lines) {
        let (tag, old_range, new_range) = change.as_tag_tuple();
        let element = if tag == DiffTag::Equal { "div" } else { "ins" };
        if tag != DiffTag::Equal {
            (added, removed) = (added + new_range.len(), removed + old_range.len());
            old[old_range].iter().for_each(|line| put!(html, "<del{}>{}</del>", origin_attribute(line), escape(line)));
        }
        for line in &lines[new_range] {
            put!(html, "<{element}{}>{}</{element}>", origin_attribute(line), linked(line, "span"));
        }
    }
    (html, if added + removed == 0 { String::new() } else { format!(", +{added} −{removed}") })
}
