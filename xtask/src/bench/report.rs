//! Tables of measurements, and the verdict on each target.

use super::measured::Measured;

/// Prints tables as they come, and keeps the verdicts for the end.
#[derive(Default)]
pub struct Report {
    targets: Vec<Target>,
    any_failed: bool,
}

struct Target {
    what: String,
    measured: String,
    met: bool,
}

/// A column of a table: a heading, a cell for each program, and perhaps their geometric mean.
pub struct Column {
    heading: String,
    cells: Measured<String>,
    mean: Option<f64>,
}

impl Column {
    pub fn new<T>(heading: &str, values: &Measured<T>, show: impl Fn(&T) -> String) -> Self {
        Column { heading: heading.into(), cells: values.map(show), mean: None }
    }

    /// A column for each half of the pairs.
    pub fn sides(headings: [&str; 2], pairs: &Measured<[f64; 2]>, decimals: usize) -> [Self; 2] {
        [0, 1].map(|side| Column::new(headings[side], pairs, |pair| format!("{:.decimals$}", pair[side])))
    }

    pub fn ratios(heading: &str, ratios: &Measured<f64>) -> Self {
        Column { mean: ratios.geometric_mean(), ..Column::new(heading, ratios, |ratio| format!("{ratio:.3}")) }
    }
}

impl Report {
    pub fn table(&mut self, title: &str, columns: &[Column]) {
        self.any_failed |= columns.iter().any(|column| column.cells.complete().is_none());
        let line = |label: &str, cell: &dyn Fn(&Column) -> String| {
            [label.to_owned()].into_iter().chain(columns.iter().map(cell)).collect::<Vec<_>>()
        };
        let mut lines = vec![line("program", &|column| column.heading.clone())];
        for (index, (name, _)) in columns[0].cells.0.iter().enumerate() {
            lines.push(line(name, &|column| column.cells.0[index].1.clone().unwrap_or("FAILED".into())));
        }
        if columns.iter().any(|column| column.mean.is_some()) {
            lines.push(line("geometric mean", &|column| {
                column.mean.map(|mean| format!("{mean:.3}")).unwrap_or_default()
            }));
        }
        print_table(title, &lines);
    }

    /// Records a target with the figure measured for it and whether that meets it. `None` misses it.
    pub fn target(&mut self, what: &str, result: Option<(String, bool)>) {
        let (measured, met) = result.unwrap_or(("FAILED".into(), false));
        self.targets.push(Target { what: what.into(), measured, met });
    }

    pub fn at_least(&mut self, what: &str, figure: Option<f64>, least: f64) {
        self.target(what, figure.map(|figure| (format!("{figure:.2}"), figure >= least)));
    }

    pub fn at_most(&mut self, what: &str, figure: Option<f64>, most: f64) {
        self.target(what, figure.map(|figure| (format!("{figure:.3}"), figure <= most)));
    }

    /// Prints the verdicts, and returns whether nothing failed and every target was met.
    pub fn finish(self, whole_corpus: bool) -> bool {
        let all_met = self.targets.iter().all(|target| target.met);
        if !self.targets.is_empty() {
            let mut lines = vec![vec!["target".into(), "measured".into(), String::new()]];
            for Target { what, measured, met } in self.targets {
                lines.push(vec![what, measured, if met { "met" } else { "MISSED" }.into()]);
            }
            print_table(if whole_corpus { "Targets" } else { "Targets, over the chosen programs only" }, &lines);
        }
        all_met && !self.any_failed
    }
}

/// The first column is aligned to the left, and the others to the right.
pub fn print_table(title: &str, lines: &[Vec<String>]) {
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    println!("\n{title}");
    for line in lines {
        let mut text = format!("  {:<1$}", line[0], width(0));
        for (column, cell) in line.iter().enumerate().skip(1) {
            text += &format!("   {cell:>0$}", width(column));
        }
        println!("{}", text.trim_end());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_program_leaves_no_figure_and_fails_the_run() {
        let ratios = Measured(vec![("a", Some(1.0)), ("b", None)]);
        assert_eq!((ratios.geometric_mean(), ratios.largest()), (None, None));
        let mut report = Report::default();
        report.table("A table with no target", &[Column::ratios("ratio", &ratios)]);
        assert!(!report.finish(true));
    }
}
