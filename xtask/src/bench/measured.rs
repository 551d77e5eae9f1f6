//! A figure for each of several programs, any of which may have failed.

use std::path::Path;

use anyhow::Result;

use crate::workspace;

/// One measurement of each program, by name. `None` stands for a failure, which has been printed.
pub struct Measured<T>(pub Vec<(&'static str, Option<T>)>);

impl<T> Measured<T> {
    /// Measures `what` of one program in an empty folder. A failure is printed, so that the others can go on.
    pub fn take(name: &'static str, what: &str, measure: impl FnOnce(&Path) -> Result<T>) -> Measured<T> {
        let task = format!("bench/{name}/{what}");
        let result = workspace::in_scratch(&task, measure).inspect_err(|error| eprintln!("{task} failed: {error:#}"));
        Measured(vec![(name, result.ok())])
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Measured<U> {
        Measured(self.0.iter().map(|(name, value)| (*name, value.as_ref().map(&convert))).collect())
    }

    /// Combines two measurements of the same programs.
    pub fn zip<U, V>(&self, other: &Measured<U>, combine: impl Fn((&T, &U)) -> V) -> Measured<V> {
        let pairs = self.0.iter().zip(&other.0);
        Measured(pairs.map(|((name, a), (_, b))| (*name, a.as_ref().zip(b.as_ref()).map(&combine))).collect())
    }

    /// All the values, or none if any program failed, because a figure over the rest would flatter.
    pub fn complete(&self) -> Option<Vec<&T>> {
        self.0.iter().map(|(_, value)| value.as_ref()).collect()
    }
}

impl<T> FromIterator<Measured<T>> for Measured<T> {
    fn from_iter<I: IntoIterator<Item = Measured<T>>>(parts: I) -> Measured<T> {
        Measured(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl Measured<f64> {
    pub fn geometric_mean(&self) -> Option<f64> {
        let values = self.complete()?;
        Some((values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
    }

    pub fn largest(&self) -> Option<f64> {
        self.complete()?.into_iter().copied().reduce(f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_geometric() {
        let mean = Measured(vec![("a", Some(2.0)), ("b", Some(8.0))]).geometric_mean().unwrap();
        assert!((mean - 4.0).abs() < 1e-12);
    }
}
