//! Pipelines as text.
//!
//! ```text
//! pipeline = [item {"," item}]
//! item     = name ["{" option {"," option} "}"] ["(" pipeline ")"]
//! option   = name ["=" value]
//! ```

use std::fmt;
use std::str::FromStr;

use crate::ScheduleError;

/// How deep groups and named pipelines may nest.
pub(crate) const MAX_DEPTH: usize = 64;

/// A written pipeline, such as `sroa,rvsdg(inline{threshold=50},repeat(cne,dne))`. It prints as it parses.
///
/// A group is a form's name (convert in, run the contents, convert back), `function`, `callees-first` or a level's
/// name (one batch), or `repeat{max=N}` (until nothing changes; with `by-last`, until its last step changes nothing;
/// with `by-calls`, again for each function that gains a call).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pipeline {
    /// What runs, in order.
    pub items: Vec<Item>,
}

/// A pass, conversion, analysis, named pipeline or group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Its name.
    pub name: String,
    /// Its options, as keys and values.
    pub options: Vec<(String, String)>,
    /// The contents, if it is a group.
    pub group: Option<Pipeline>,
}

impl Item {
    /// An item without options or contents.
    pub fn named(name: &str) -> Self {
        Item { name: name.to_owned(), options: Vec::new(), group: None }
    }
}

impl Pipeline {
    /// This pipeline and then `next`.
    pub fn then(mut self, next: Pipeline) -> Self {
        self.items.extend(next.items);
        self
    }

    /// Puts `extra` before each item called `name`, at any depth, and returns how many there are.
    pub fn insert_before(&mut self, name: &str, extra: &Pipeline) -> usize {
        self.insert(name, extra, 0)
    }

    /// Puts `extra` after each item called `name`, at any depth, and returns how many there are.
    pub fn insert_after(&mut self, name: &str, extra: &Pipeline) -> usize {
        self.insert(name, extra, 1)
    }

    /// Whether an item at any depth is called `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.items.iter().any(|item| item.name == name || item.group.as_ref().is_some_and(|it| it.contains(name)))
    }

    fn insert(&mut self, name: &str, extra: &Pipeline, offset: usize) -> usize {
        let mut found = 0;
        for index in (0..self.items.len()).rev() {
            found += self.items[index].group.as_mut().map_or(0, |group| group.insert(name, extra, offset));
            if self.items[index].name == name {
                self.items.splice(index + offset..index + offset, extra.items.iter().cloned());
                found += 1;
            }
        }
        found
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> = self.items.iter().map(Item::to_string).collect();
        f.write_str(&items.join(","))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.options.is_empty() {
            let options: Vec<_> = self.options.iter().map(|(key, value)| format!("{key}={value}")).collect();
            write!(f, "{{{}}}", options.join(","))?;
        }
        self.group.iter().try_for_each(|group| write!(f, "({group})"))
    }
}

impl FromStr for Pipeline {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let mut parser = Parser { text, rest: text };
        let pipeline = parser.pipeline(0)?;
        if parser.rest.trim_start().is_empty() { Ok(pipeline) } else { Err(parser.expected("`,`")) }
    }
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
}

impl Parser<'_> {
    fn pipeline(&mut self, depth: usize) -> Result<Pipeline, ScheduleError> {
        if depth > MAX_DEPTH {
            return Err(self.error(format!("groups nest more than {MAX_DEPTH} deep")));
        }
        let mut items = Vec::new();
        let mut more = !matches!(self.rest.trim_start().chars().next(), None | Some(')'));
        while more {
            items.push(self.item(depth)?);
            more = self.eat(',');
        }
        Ok(Pipeline { items })
    }

    fn item(&mut self, depth: usize) -> Result<Item, ScheduleError> {
        let mut item = Item::named(&self.word("a name")?);
        let mut more = self.eat('{');
        while more {
            let key = self.word("an option")?;
            let value = if self.eat('=') { self.word("a value")? } else { "true".to_owned() };
            item.options.push((key, value));
            more = self.eat(',');
            if !more && !self.eat('}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        if self.eat('(') {
            item.group = Some(self.pipeline(depth + 1)?);
            if !self.eat(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(item)
    }

    fn word(&mut self, what: &str) -> Result<String, ScheduleError> {
        self.rest = self.rest.trim_start();
        let end = self.rest.find(|c: char| c.is_whitespace() || "(){},=".contains(c)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        if word.is_empty() { Err(self.expected(what)) } else { Ok(word.to_owned()) }
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> ScheduleError {
        let found = self.rest.chars().next().map_or("the end".to_owned(), |found| format!("`{found}`"));
        self.error(format!("expected {what}, found {found}"))
    }

    fn error(&self, problem: String) -> ScheduleError {
        ScheduleError::Syntax { column: self.text[..self.text.len() - self.rest.len()].chars().count() + 1, problem }
    }
}
