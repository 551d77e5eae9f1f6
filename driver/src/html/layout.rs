//! Arranges a graph in layers, after Sugiyama, Tagawa and Toda, "Methods for visual understanding of hierarchical
//! system structures" (1981). An edge that skips a layer gets a waypoint in it, so no edge runs through a box.

use indexmap::IndexMap;
use rivus_ir_cfg::put;

use super::markup::Drawing;

/// An edge between boxes, by their indices. It is drawn upwards if it leads to an earlier box.
pub struct Edge<'t> {
    pub from: usize,
    pub to: usize,
    pub class: &'static str,
    /// The name whose selection lights it up. It needs no escaping.
    pub name: &'t str,
}

const MARGIN: f32 = 8.0;
const LAYER_GAP: f32 = 22.0;
const BOX_GAP: f32 = 8.0;
const SWEEPS: usize = 5;

/// A box or a waypoint.
#[derive(Default)]
struct Vertex {
    layer: usize,
    width: f32,
    height: f32,
    centre: f32,
    above: Vec<usize>,
    below: Vec<usize>,
}

/// Draws `boxes` and `edges`. The last box goes below all others if it `ends` the graph.
pub fn draw(boxes: &[Drawing], edges: &[Edge<'_>], ends: bool) -> Drawing {
    let vertex = |it: &Drawing| Vertex { width: it.width, height: it.height, ..Vertex::default() };
    let mut vertices: Vec<_> = boxes.iter().map(vertex).collect();
    assign_layers(&mut vertices, edges, ends);
    let routes: Vec<_> = edges.iter().map(|edge| route(&mut vertices, edge)).collect();

    let mut layers = vec![Vec::new(); vertices.iter().map(|vertex| vertex.layer + 1).max().unwrap_or(0)];
    vertices.iter().enumerate().for_each(|(index, vertex)| layers[vertex.layer].push(index));
    for sweep in 0..SWEEPS {
        let downwards = sweep % 2 == 0;
        for step in 0..layers.len() {
            let layer = if downwards { step } else { layers.len() - 1 - step };
            arrange(&mut vertices, &mut layers[layer], downwards);
        }
    }
    let left = vertices.iter().map(|vertex| vertex.centre - vertex.width / 2.0).fold(f32::INFINITY, f32::min);
    vertices.iter_mut().for_each(|vertex| vertex.centre += MARGIN - left);
    let mut tops = vec![MARGIN];
    for layer in &layers {
        let height = layer.iter().map(|&vertex| vertices[vertex].height).fold(0.0, f32::max);
        tops.push(tops[tops.len() - 1] + height + LAYER_GAP);
    }

    let mut drawing = Drawing::default();
    let mut parallel = IndexMap::<_, usize>::new();
    for (edge, route) in edges.iter().zip(&routes) {
        let earlier = *parallel.entry(route).and_modify(|earlier| *earlier += 1).or_default();
        let (path, Edge { class, name, .. }) = (path(&vertices, &tops, route, earlier), edge);
        let direction = if edge.to < edge.from { "up" } else { "down" };
        put!(drawing.svg, "<path class=\"{class} {direction}\" data-name=\"{name}\" d=\"{path}\"/>");
    }
    for (part, vertex) in boxes.iter().zip(&vertices) {
        drawing.place(part, vertex.centre - vertex.width / 2.0, tops[vertex.layer]);
    }
    let right = vertices.iter().map(|vertex| vertex.centre + vertex.width / 2.0).fold(0.0, f32::max);
    Drawing { width: right + MARGIN * 1.5, height: drawing.height + MARGIN, ..drawing }
}

fn assign_layers(vertices: &mut [Vertex], edges: &[Edge<'_>], ends: bool) {
    let mut downwards: Vec<_> = edges.iter().map(|edge| (edge.from.max(edge.to), edge.from.min(edge.to))).collect();
    downwards.sort_unstable();
    for (lower, upper) in downwards.into_iter().filter(|(lower, upper)| lower != upper) {
        vertices[lower].layer = vertices[lower].layer.max(vertices[upper].layer + 1);
    }
    if ends && let Some((last, others)) = vertices.split_last_mut() {
        last.layer = others.iter().map(|other| other.layer + 1).max().unwrap_or(0);
    }
}

/// Adds the waypoints of an edge, and returns all of its vertices from top to bottom.
fn route(vertices: &mut Vec<Vertex>, edge: &Edge<'_>) -> Vec<usize> {
    let (upper, lower) = (edge.from.min(edge.to), edge.from.max(edge.to));
    let mut route = vec![upper];
    for layer in vertices[upper].layer + 1..vertices[lower].layer {
        route.push(vertices.len());
        vertices.push(Vertex { layer, ..Vertex::default() });
    }
    route.extend((upper != lower).then_some(lower));
    for (&above, &below) in route.iter().zip(&route[1..]) {
        vertices[above].below.push(below);
        vertices[below].above.push(above);
    }
    route
}

/// Puts each vertex of a layer as near to the mean of its neighbours in the layer before as there is room for.
fn arrange(vertices: &mut [Vertex], layer: &mut [usize], downwards: bool) {
    for &index in &*layer {
        let neighbours = if downwards { &vertices[index].above } else { &vertices[index].below };
        if !neighbours.is_empty() {
            let sum: f32 = neighbours.iter().map(|&neighbour| vertices[neighbour].centre).sum();
            vertices[index].centre = sum / neighbours.len() as f32;
        }
    }
    layer.sort_by(|&first, &second| vertices[first].centre.total_cmp(&vertices[second].centre));

    // Pack them tightly, and then shift each run of vertices that push on one another by its members' mean wish.
    let (mut packed, mut runs) = (0.0, Vec::<(f32, usize)>::new());
    for &index in &*layer {
        let vertex = &mut vertices[index];
        let wish = std::mem::replace(&mut vertex.centre, packed + vertex.width / 2.0);
        packed += vertex.width + BOX_GAP;
        let (mut shifts, mut members) = (wish - vertex.centre, 1);
        while let Some(run) = runs.pop_if(|run| run.0 / run.1 as f32 > shifts / members as f32) {
            (shifts, members) = (shifts + run.0, members + run.1);
        }
        runs.push((shifts, members));
    }
    let shifts = runs.iter().flat_map(|&(shifts, members)| std::iter::repeat_n(shifts / members as f32, members));
    layer.iter().zip(shifts).for_each(|(&index, shift)| vertices[index].centre += shift);
}

/// `earlier` edges have taken the same route.
fn path(vertices: &[Vertex], tops: &[f32], route: &[usize], earlier: usize) -> String {
    let first = &vertices[route[0]];
    let bottom = tops[first.layer] + first.height;
    if route.len() == 1 {
        return format!("M{:.0} {:.0}c14 4 14 -16 0 -12", first.centre + first.width / 2.0, bottom - 4.0);
    }
    // Edges share a side of a box in the order of the vertices at their other ends.
    let port = |vertex: &Vertex, others: &[usize], other: usize| {
        let before = others.iter().filter(|&&it| vertices[it].centre < vertices[other].centre).count();
        vertex.centre + vertex.width * 0.8 * (((before + earlier) as f32 + 0.5) / others.len() as f32 - 0.5)
    };
    let mut x = port(first, &first.below, route[1]);
    let mut path = format!("M{x:.0} {bottom:.0}");
    for (&above, &below) in route.iter().zip(&route[1..]) {
        let (next, top) = (port(&vertices[below], &vertices[below].above, above), tops[vertices[below].layer]);
        let (start, middle) = (top - LAYER_GAP, top - LAYER_GAP / 2.0);
        put!(path, "V{start:.0}C{x:.0} {middle:.0} {next:.0} {middle:.0} {next:.0} {top:.0}");
        x = next;
    }
    path
}
