//! Draws a lambda's nested regions from its text.
//!
//! The text gives each node a line, and a name first appears where it is defined. A line that ends in `{` opens a
//! structural node, and one that starts with `[` an arm. What a region uses from outside becomes one of its arguments.

use indexmap::{IndexMap, IndexSet};
use rivus_ir_rvsdg::descend;

use super::layout::{self, Edge};
use super::markup::{Drawing, is_numbered, tokens};

const GAP: f32 = 6.0;

pub fn draw(lines: &[&str]) -> String {
    let declares_slot = |line: &&str| tokens(line).next().is_some_and(|token| is_numbered(token, "slot"));
    let body: Vec<_> = lines.iter().skip(1).map(|line| line.trim()).filter(|line| !declares_slot(line)).collect();
    Reader { lines: &body, defined: IndexSet::new() }.region(&[]).drawing.into_svg()
}

struct Reader<'l, 't> {
    lines: &'l [&'t str],
    defined: IndexSet<&'t str>,
}

/// A node or a region, with the values and states that it defines for others and uses from others.
struct Part<'t> {
    drawing: Drawing,
    defines: Vec<&'t str>,
    uses: IndexSet<&'t str>,
}

impl<'t> Reader<'_, 't> {
    fn next_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'t str> {
        let (&line, rest) = self.lines.split_first().filter(|(line, _)| test(line))?;
        self.lines = rest;
        Some(line)
    }

    /// Reads up to the end of an arm or a node. `outputs` are the owner's exit variables, which the region binds.
    fn region(&mut self, outputs: &[&str]) -> Part<'t> {
        let mut nodes = Vec::new();
        while let Some(line) = self.next_if(|line| !line.starts_with(['}', '['])) {
            let mut node = descend(|| self.node(line));
            node.uses.retain(|name| !outputs.contains(name));
            nodes.push((line, node));
        }
        let inner: IndexSet<_> = nodes.iter().flat_map(|(_, node)| &node.defines).collect();
        let uses = nodes.iter().flat_map(|(_, node)| &node.uses);
        let arguments: IndexSet<_> = uses.filter(|name| !inner.contains(name)).copied().collect();

        let mut boxes: Vec<_> = arguments.iter().map(|name| Drawing::text(&[name]).framed("variable")).collect();
        let mut sources: IndexMap<_, _> = arguments.iter().copied().zip(0..).collect();
        let mut edges = Vec::new();
        for (line, node) in nodes {
            let to = boxes.len();
            let class = |name: &str| if name.starts_with('s') { "state" } else { "value" };
            let edge = |&name: &&'t str| Some(Edge { from: *sources.get(name)?, to, class: class(name), name });
            edges.extend(node.uses.iter().filter_map(edge));
            if to > arguments.len() && ["gamma selector", "selector pending"].iter().any(|test| line.contains(test)) {
                edges.push(Edge { from: to - 1, to, class: "selector", name: "" });
            }
            sources.extend(node.defines.iter().map(|&name| (name, to)));
            boxes.push(node.drawing);
        }
        Part { drawing: layout::draw(&boxes, &edges, true), defines: Vec::new(), uses: arguments }
    }

    fn node(&mut self, line: &'t str) -> Part<'t> {
        let names: IndexSet<_> =
            tokens(line).filter(|token| is_numbered(token, "v") || is_numbered(token, "s")).collect();
        let (defines, uses): (Vec<_>, _) = names.into_iter().partition(|&name| self.defined.insert(name));
        let mut node =
            Part { drawing: Drawing::text(&[line.trim_end_matches(" {")]), defines, uses: uses.into_iter().collect() };
        let class = if line.ends_with('{') {
            self.add_regions(&mut node);
            if tokens(line).any(|token| token == "theta") { "theta" } else { "gamma" }
        } else if matches!(tokens(line).next(), Some("enter" | "yield" | "repeat" | "return" | "diverge")) {
            "variable"
        } else {
            "node"
        };
        Part { drawing: node.drawing.framed(class), ..node }
    }

    /// Reads the regions of a structural node, and draws them side by side under its heading.
    fn add_regions(&mut self, node: &mut Part<'t>) {
        let (mut x, y) = (GAP, node.drawing.height);
        while !self.lines.is_empty() && self.next_if(|line| line.starts_with('}')).is_none() {
            let heading = self.next_if(|line| line.starts_with('['));
            let mut arm = heading.map_or(Drawing::default(), |heading| Drawing::text(&[heading.trim_end_matches(':')]));
            let region = self.region(&node.defines);
            arm.place(&region.drawing, 0.0, arm.height);
            let arm = arm.framed("region");
            node.drawing.place(&arm, x, y);
            node.uses.extend(region.uses);
            x += arm.width + GAP;
        }
        (node.drawing.width, node.drawing.height) = (node.drawing.width.max(x), node.drawing.height + GAP);
    }
}
