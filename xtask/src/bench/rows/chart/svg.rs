//! The chart as SVG. It has no background, and its colours stand out on both white and black.

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 400.0;
/// The edges of the plot.
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 36.0;
const BOTTOM: f64 = HEIGHT - 52.0;
/// The room that a point's label needs.
const LABEL: [f64; 2] = [84.0, 30.0];

const GREY: &str = "#757d87";
const RIVUS: &str = "#2a7de1";
const PEER: &str = "#c4621a";

/// A compiler at one level. Both times are relative to clang's -O2.
pub struct Point {
    pub label: &'static str,
    pub is_rivus: bool,
    pub compile: f64,
    pub run: f64,
}

/// Compile time goes across on a logarithmic scale, and run time goes up from zero.
pub fn chart(title: &str, points: &[Point]) -> String {
    let quickest = points.iter().map(|point| point.compile).fold(1.0, f64::min) / 2.0;
    let slowest = points.iter().map(|point| point.compile).fold(1.0, f64::max) * 2.0;
    let highest = (points.iter().map(|point| point.run).fold(1.0, f64::max) * 1.2).ceil();
    let x = |time: f64| LEFT + (RIGHT - LEFT) * (time / quickest).ln() / (slowest / quickest).ln();
    let y = |time: f64| BOTTOM - (BOTTOM - TOP) * time / highest;

    let mut parts = vec![format!("<title>{}</title>", escaped(title)), text([WIDTH / 2.0, 20.0], GREY, title)];
    for divisor in [1, 3, 10, 30, 100, 300, 1000].into_iter().filter(|&it| 1.0 / f64::from(it) >= quickest) {
        let x = x(1.0 / f64::from(divisor));
        let label = if divisor == 1 { "1".to_owned() } else { format!("1/{divisor}") };
        parts.extend([grid_line([x, TOP], [x, BOTTOM]), text([x, BOTTOM + 18.0], GREY, &label)]);
    }
    for tick in 0..=highest as u32 {
        let y = y(f64::from(tick));
        parts.extend([grid_line([LEFT, y], [RIGHT, y]), text([LEFT - 14.0, y + 4.0], GREY, &tick.to_string())]);
    }
    parts.push(text([(LEFT + RIGHT) / 2.0, HEIGHT - 10.0], GREY, "Compile time, relative to clang -O2"));
    let upright = text([-(TOP + BOTTOM) / 2.0, 22.0], GREY, "Run time, relative to clang -O2");
    parts.push(format!(r#"<g transform="rotate(-90)">{upright}</g>"#));

    let mut labels: Vec<[f64; 2]> = Vec::new();
    for point in points {
        let (x, y, colour) = (x(point.compile), y(point.run), if point.is_rivus { RIVUS } else { PEER });
        parts.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="6" fill="{colour}"/>"#));
        let (above, below) = ([x, y - 12.0], [x, y + 22.0]);
        let is_taken = labels.iter().any(|other| (0..2).all(|axis| (other[axis] - above[axis]).abs() < LABEL[axis]));
        let place = if is_taken { below } else { above };
        labels.push(place);
        parts.push(format!(r#"<g font-weight="bold">{}</g>"#, text(place, colour, point.label)));
    }
    let frame = format!(r#"width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}""#);
    let font = r#"font-family="sans-serif" font-size="14" text-anchor="middle""#;
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {frame} {font}>\n{}\n</svg>\n", parts.join("\n"))
}

fn grid_line([x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> String {
    format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{GREY}" stroke-opacity="0.3"/>"#)
}

fn text([x, y]: [f64; 2], colour: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" fill="{colour}">{}</text>"#, escaped(text))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_stay_text_and_equal_ratios_are_equally_far_apart() {
        let point = |compile| Point { label: "<b>&", is_rivus: true, compile, run: 1.0 };
        let svg = chart("<b>", &[0.01, 0.1, 1.0].map(point));
        assert!(svg.contains(">&lt;b&gt;&amp;<") && !svg.contains("<b>"));
        let across = |rest: &str| rest.split('"').next().unwrap().parse().unwrap();
        let places: Vec<f64> = svg.split("cx=\"").skip(1).map(across).collect();
        assert!(LEFT < places[0] && places[0] < places[1] && places[2] < RIGHT);
        assert!((places[0] + places[2] - 2.0 * places[1]).abs() < 0.3);
    }
}
