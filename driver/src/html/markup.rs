//! Lines of IR as tokens, and as markup in which names can be clicked and everything from the input stays text.

use rivus_ir_cfg::put;

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Splits a line into quoted strings, words and single other characters. Together they are the whole line.
pub fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "_.$@!".contains(c);
    std::iter::from_fn(move || {
        let length = match line.chars().next()? {
            '"' => line[1..].find('"').map_or(line.len(), |end| end + 2),
            first if is_word(first) => line.find(|c| !is_word(c)).unwrap_or(line.len()),
            other => other.len_utf8(),
        };
        let token;
        (token, line) = line.split_at(length);
        Some(token)
    })
}

/// Whether a token is `prefix` and a number.
pub fn is_numbered(token: &str, prefix: &str) -> bool {
    token.strip_prefix(prefix).is_some_and(|number| !number.is_empty() && number.bytes().all(|c| c.is_ascii_digit()))
}

/// The prefixes of the names of values, states, blocks and slots. Such names last only until the next pass.
pub const LOCAL_NAMES: [&str; 4] = ["v", "s", "b", "slot"];

/// A line without its source location, which tells where its instruction came from.
pub fn without_origin(line: &str) -> String {
    let mut text = String::new();
    for token in tokens(line) {
        if is_numbered(token, "!") { text.truncate(text.trim_end().len()) } else { text.push_str(token) }
    }
    text
}

/// The attribute that ties the lines of one source location together across columns.
pub fn origin_attribute(line: &str) -> String {
    let origin = tokens(line).find(|token| is_numbered(token, "!"));
    origin.map_or(String::new(), |origin| format!(" data-origin=\"{}\"", &origin[1..]))
}

/// Escaped text with each name in an element `tag` of its own.
pub fn linked(text: &str, tag: &str) -> String {
    let mut html = String::new();
    for token in tokens(text) {
        if LOCAL_NAMES.iter().any(|prefix| is_numbered(token, prefix)) {
            put!(html, "<{tag} class=\"name\">{token}</{tag}>")
        } else {
            html += &escape(token)
        }
    }
    html
}

/// The size of a character in pictures, as the style sheet has it.
const CHAR_WIDTH: f32 = 6.65;
const LINE_HEIGHT: f32 = 14.0;
const PADDING: f32 = 5.0;
const MAX_LABEL: usize = 52;

/// A piece of SVG whose top left corner is at the origin.
#[derive(Default)]
pub struct Drawing {
    pub svg: String,
    pub width: f32,
    pub height: f32,
}

impl Drawing {
    /// Lines of IR, one below the other, with a margin.
    pub fn text(lines: &[&str]) -> Drawing {
        let mut drawing = Drawing { height: PADDING / 2.0, ..Drawing::default() };
        for line in lines {
            let whole = without_origin(line.trim());
            let (label, tip) = match whole.char_indices().nth(MAX_LABEL) {
                // Cutting between words keeps `v12` from reading as `v1`.
                Some((end, _)) => {
                    let start = whole[..end].trim_end_matches(|c: char| c.is_ascii_alphanumeric());
                    (format!("{start}…"), format!("<title>{}</title>", escape(&whole)))
                }
                None => (whole, String::new()),
            };
            drawing.height += LINE_HEIGHT;
            drawing.width = drawing.width.max(label.chars().count() as f32 * CHAR_WIDTH + 2.0 * PADDING);
            let (origin, y, label) = (origin_attribute(line), drawing.height - 3.0, linked(&label, "tspan"));
            put!(drawing.svg, "<text x=\"{PADDING}\" y=\"{y}\"{origin}>{label}{tip}</text>");
        }
        drawing.height += PADDING / 2.0;
        drawing
    }

    /// The same on a rectangle of the style `class`.
    pub fn framed(self, class: &str) -> Drawing {
        let Drawing { svg, width, height } = self;
        let svg = format!("<rect class=\"{class}\" width=\"{width:.0}\" height=\"{height:.0}\"/>{svg}");
        Drawing { svg, width, height }
    }

    /// Adds `part` at a place, and grows to hold it.
    pub fn place(&mut self, part: &Drawing, x: f32, y: f32) {
        put!(self.svg, "<g transform=\"translate({x:.0},{y:.0})\">{}</g>", part.svg);
        (self.width, self.height) = (self.width.max(x + part.width), self.height.max(y + part.height));
    }

    pub fn into_svg(self) -> String {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        format!("<svg width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">{}</svg>", self.svg)
    }
}
