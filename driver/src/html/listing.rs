//! The text of one column, with what its pass added and removed.

use rivus_ir_cfg::put;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::markup::{escape, is_name, linked, origin_attribute, tokens};

/// The markup of `lines`, and a count of the changes since `old`.
pub fn render(lines: &[&str], old: Option<&str>) -> (String, String) {
    let old: Vec<_> = old.map_or(lines.to_vec(), |old| old.lines().collect());
    let shapes = |lines: &[&str]| lines.iter().map(|line| shape(line)).collect::<Vec<_>>();
    let (mut html, mut added, mut removed) = (String::new(), 0, 0);
    for change in capture_diff_slices(Algorithm::Myers, &shapes(&old), &shapes(lines)) {
        let (tag, old_range, new_range) = change.as_tag_tuple();
        let element = if tag == DiffTag::Equal { "div" } else { "ins" };
        if tag != DiffTag::Equal {
            (added, removed) = (added + new_range.len(), removed + old_range.len());
            // Their names are those of the column before, so they are not linked.
            old[old_range].iter().for_each(|line| put!(html, "<del{}>{}</del>", origin_attribute(line), escape(line)));
        }
        for line in &lines[new_range] {
            put!(html, "<{element}{}>{}</{element}>", origin_attribute(line), linked(line, "span"));
        }
    }
    (html, if added + removed == 0 { String::new() } else { format!(", +{added} −{removed}") })
}

/// A line without the numbers of its names, which shift whenever an earlier line comes or goes.
fn shape(line: &str) -> String {
    tokens(line).map(|token| if is_name(token) { &token[..1] } else { token }).collect()
}
