//! Draws a control-flow graph from its text.

use super::layout::{self, Edge};
use super::markup::{Drawing, is_numbered, tokens};

/// A block's heading is a line that starts with its name, and its edges are the other block names in its lines.
/// `None` if the text has no blocks.
pub fn draw(lines: &[&str]) -> Option<String> {
    let name = |line| tokens(line).next().filter(|token| is_numbered(token, "b"));
    let body = lines.strip_suffix(&["}"]).unwrap_or(lines);
    let blocks: Vec<_> =
        body.chunk_by(|_, next| name(next).is_none()).filter(|block| name(block[0]).is_some()).collect();

    let mut edges = Vec::new();
    for (from, block) in blocks.iter().enumerate() {
        for target in block[1..].iter().flat_map(|line| tokens(line)).filter(|token| is_numbered(token, "b")) {
            let to = blocks.iter().position(|block| name(block[0]) == Some(target));
            edges.extend(to.map(|to| Edge { from, to, class: if to <= from { "back" } else { "flow" }, name: target }));
        }
    }
    let boxes: Vec<_> = blocks.iter().map(|block| Drawing::text(block).framed("node")).collect();
    (!boxes.is_empty()).then(|| layout::draw(&boxes, &edges, false).into_svg())
}
