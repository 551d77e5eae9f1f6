//! Writes vertices, edges and clusters in the DOT language.

use rivus_ir_cfg::put;

/// Longer labels are cut, as Graphviz refuses very long strings.
const MAX_LABEL: usize = 1000;

#[derive(Clone, Copy)]
pub(super) struct Vertex(u32);

/// A DOT file in the making. Edges go last, because naming a vertex inside a cluster would draw it there.
#[derive(Default)]
pub(super) struct Canvas {
    vertices: String,
    edges: String,
    ids_used: u32,
}

impl Canvas {
    pub fn finish(self) -> String {
        let defaults = "graph [fontname=monospace];\nnode [fontname=monospace,shape=box,style=filled,fillcolor=white];";
        format!("digraph rvsdg {{\n{defaults}\n{}{}}}\n", self.vertices, self.edges)
    }

    pub fn open_cluster(&mut self, label: &str, colour: &str) {
        self.ids_used += 1;
        let (id, label) = (self.ids_used, escape(label));
        put!(self.vertices, "subgraph cluster{id} {{\nlabel=\"{label}\"; style=filled; fillcolor={colour};\n");
    }

    pub fn close_cluster(&mut self) {
        self.vertices.push_str("}\n");
    }

    pub fn vertex(&mut self, label: &str, attributes: &str) -> Vertex {
        self.ids_used += 1;
        put!(self.vertices, "n{} [label=\"{}\" {attributes}];\n", self.ids_used, escape(label));
        Vertex(self.ids_used)
    }

    pub fn edge(&mut self, from: Vertex, to: Vertex, attributes: &str) {
        put!(self.edges, "n{} -> n{} [{attributes}];\n", from.0, to.0);
    }
}

/// Keeps a label text: Graphviz would otherwise read quotes, backslashes and character entities.
fn escape(label: &str) -> String {
    let end = label.floor_char_boundary(MAX_LABEL);
    let escaped = label[..end].replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    if end < label.len() { escaped + "..." } else { escaped }
}
