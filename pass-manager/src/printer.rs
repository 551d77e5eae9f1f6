//! Printing on request: the `print` pass, and whole programs.

use std::marker::PhantomData;

use crate::{Changed, Context, Declare, Form, Pass, PassError, PassOptions, PassResult, Program, Registry, targets};

impl<M: Sync + 'static> Registry<M> {
    /// Registers a pass that puts a unit of the form `F` into a [`targets::IR`] event, wherever a pipeline names it.
    /// Its option `label` tells its uses apart. With one name on each form, it never causes a conversion.
    pub fn printer<F: Form>(&mut self, name: &'static str) -> Declare<'_, M> {
        let make = move || Printer::<F> { label: name.to_owned(), form: PhantomData };
        self.pass(name, "Prints the function as it is at this place in the pipeline.", make).mandatory()
    }

    /// The shared data and then each unit, in whichever form it is.
    pub fn print(&self, program: &Program<M>) -> String {
        let unit = |index| {
            let body = &*program.unit(index)?.body;
            Some(self.form_of(body).print.as_ref()?(body, &program.shared, index))
        };
        paragraphs([(self.print_shared)(&program.shared)].into_iter().chain(program.indices().filter_map(unit))) + "\n"
    }
}

/// The texts that are not blank, with an empty line between each two.
pub(crate) fn paragraphs(texts: impl Iterator<Item = String>) -> String {
    let texts: Vec<_> = texts.collect();
    texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

struct Printer<F> {
    label: String,
    form: PhantomData<F>,
}

impl<M: 'static, F: Form> Pass<M> for Printer<F> {
    type Form = F;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.label = options.get("label", self.label.clone())?;
        Ok(())
    }

    fn run(&mut self, unit: &mut F, cx: &mut Context<'_, M>) -> PassResult {
        if cx.environment.probe.is_none_or(|probe| probe.shows(cx.name))
            && let Some((form, text)) = cx.print(unit)
        {
            tracing::info!(target: targets::IR, when = "at", pass = self.label, function = cx.name, form, text);
        }
        Ok(Changed::Nothing)
    }
}
