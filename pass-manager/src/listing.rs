//! The contents of a registry, as a table and as a graph.

use crate::entry::{Entry, Kind};
use crate::{PassOptions, Registry, ScheduleError};

impl<M: 'static> Registry<M> {
    /// Whether `name` is that of a pass, conversion or analysis. If not, the error suggests the nearest.
    pub fn check_name(&self, name: &str) -> Result<(), ScheduleError> {
        if self.names().any(|known| known == name) {
            Ok(())
        } else {
            Err(ScheduleError::unknown("pass", name, self.names()))
        }
    }

    /// The name of each pass, conversion and analysis, once for each form that it has.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.name)
    }

    /// Every pass, conversion, analysis, form, level and named pipeline, with options and relations, for people.
    pub fn listing(&self) -> String {
        let entries = |is_listed: fn(&Kind<M>) -> bool| {
            let listed = self.entries.iter().filter(|entry| is_listed(&entry.kind));
            listed.map(|entry| (entry.name, self.describe(entry))).collect::<Vec<_>>()
        };
        let pipelines = self.pipelines.iter().map(|it| (it.name, vec![it.about.to_owned(), it.text.clone()]));
        let forms = self
            .forms
            .iter()
            .map(|form| (form.name, "Converts to this form, runs the contents, converts back.".into()));
        let levels = self.levels.iter().map(|level| {
            (level.name, format!("One batch over each {} of a {}.", level.name, level.outer.unwrap_or("function")))
        });
        let built_in = [
            ("function", "One batch over all functions."),
            ("callees-first", "One batch that finishes callees before their callers."),
            (
                "repeat",
                "Runs the contents until nothing changes; `max` bounds the rounds, `by-last` heeds only the last step, and \
                 `by-calls` only new calls.",
            ),
        ];
        let groups = built_in.map(|(name, about)| (name, about.to_owned())).into_iter().chain(forms).chain(levels);
        let sections = [
            ("Passes", entries(|kind| matches!(kind, Kind::Pass(_) | Kind::ModulePass(_)))),
            ("Conversions", entries(|kind| matches!(kind, Kind::Conversion(..)))),
            ("Analyses", entries(|kind| kind.key().is_some())),
            ("Groups", groups.map(|(name, about)| (name, vec![about])).collect()),
            ("Pipelines", pipelines.collect()),
        ];

        let width = sections.iter().flat_map(|(_, rows)| rows).map(|(name, _)| name.len()).max().unwrap_or(0);
        let section = |(title, rows): &(&str, Vec<(&str, Vec<String>)>)| {
            let mut text = format!("{title}\n");
            for (name, lines) in rows {
                for (index, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
                    text += &format!("  {:width$}  {line}\n", if index == 0 { name } else { "" });
                }
            }
            text
        };
        sections.iter().filter(|(_, rows)| !rows.is_empty()).map(section).collect::<Vec<_>>().join("\n")
    }

    /// The declared relations as a Graphviz graph. Passes are boxes, analyses ellipses, and aspects plain text.
    /// An edge leads from a pass to what it needs or affects, so the two `before` relations are drawn reversed.
    pub fn dependency_graph(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let mut dot = String::from("digraph passes {\n  rankdir=LR;\n  node [shape=plaintext];\n");
        for entry in &self.entries {
            let shape = if entry.kind.key().is_some() { "ellipse" } else { "box" };
            let style = if entry.declaration.disabled { ", style=dashed" } else { "" };
            dot += &format!("  {} [shape={shape}{style}];\n", quoted(entry.name));
        }
        for entry in &self.entries {
            for (relation, names) in relations(entry) {
                for name in names {
                    let (from, to) =
                        if relation.ends_with("before") { (*name, entry.name) } else { (entry.name, *name) };
                    dot += &format!("  {} -> {} [label={}];\n", quoted(from), quoted(to), quoted(relation));
                }
            }
        }
        dot + "}\n"
    }

    /// What kind of thing `entry` is, and on which form.
    pub(crate) fn role(&self, entry: &Entry<M>) -> String {
        let name = |id| self.form_by_id(id).map_or("an unregistered form", |form| form.name);
        let form = entry.form.map_or("any form", name);
        match &entry.kind {
            Kind::Pass(_) => format!("{} pass on {form}", entry.declaration.level.unwrap_or("function")),
            Kind::Conversion(_, to) => format!("conversion from {form} to {}", name(*to)),
            Kind::ModulePass(_) => format!("module pass on {form}"),
            Kind::Analysis(..) => format!("analysis of {form}"),
            Kind::ModuleAnalysis(..) => format!("module analysis of {form}"),
        }
    }

    fn describe(&self, entry: &Entry<M>) -> Vec<String> {
        let declared = &entry.declaration;
        let mut facts = vec![self.role(entry)];
        let flags = [
            (declared.callees_first, "callees first"),
            (declared.mandatory && !matches!(entry.kind, Kind::Conversion(..)), "never skipped"),
            (declared.disabled, "disabled"),
            (declared.effects.preserves_all, "preserves all"),
            (entry.kind.key().is_some_and(|key| key.immutable), "immutable"),
        ];
        facts.extend(flags.iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag.to_string()));
        let related = relations(entry).into_iter().filter(|(_, names)| !names.is_empty());
        facts.extend(related.map(|(relation, names)| format!("{relation} {}", names.join(", "))));

        // A pass that cannot do without an option has still asked for it.
        let mut options = PassOptions::new(&[]);
        let _ = entry.kind.try_options(&mut options);
        if !options.known.is_empty() {
            let defaults: Vec<_> = options.known.iter().map(|(key, default)| format!("{key}={default}")).collect();
            facts.push(format!("options {{{}}}", defaults.join(",")));
        }
        vec![entry.about.to_owned(), format!("({})", facts.join("; "))]
    }
}

fn relations<M>(entry: &Entry<M>) -> [(&'static str, &[&'static str]); 9] {
    let declared = &entry.declaration;
    [
        ("reads", entry.kind.key().map_or(&[], |key| key.reads)),
        ("requires", &declared.requires),
        ("requires of callees", &declared.requires_of_callees),
        ("preserves", &declared.effects.preserves),
        ("modifies", &declared.effects.modifies),
        ("destroys", &declared.effects.destroys),
        ("runs before", &declared.runs_before),
        ("scheduled after", &declared.after),
        ("scheduled before", &declared.before),
    ]
}
