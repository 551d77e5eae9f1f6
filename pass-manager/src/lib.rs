#![doc = include_str!("../README.md")]
//!
//! A [`Program`] is data that the whole module shares, of a type `M` of your choice, and one *unit* for each defined
//! function. At any time a unit is in one *form*: a value of one of your IR types. The manager never looks inside.
//!
//! 1. Fill a [`Registry`] with forms, [`Conversion`]s between them, [`Pass`]es and [`ModulePass`]es.
//! 2. Turn a [`Pipeline`] into a [`Schedule`]. That adds the conversions and whatever the passes require.
//! 3. [`Schedule::run`] it on a program. Functions go in parallel, and each [`Analysis`] is cached until it is stale.
//!
//! Everything that the manager has to say, from timing to printed IR, it says through `tracing`;
//! [`targets`] lists the spans and events.

mod activity;
mod analysis;
mod context;
mod declaration;
mod diff;
mod entry;
mod error;
mod form;
mod instance;
mod listing;
mod module;
mod pass;
mod pass_options;
mod pipeline;
mod printer;
mod program;
mod registry;
mod run;
mod schedule;
mod supply;
pub mod targets;

pub use activity::{Activity, Task};
pub use analysis::{Analysis, ModuleAnalysis};
pub use context::Context;
pub use declaration::Declare;
pub use diff::renumber_like;
pub use error::{Failure, FailureKind, PassError, RunError, ScheduleError};
pub use form::{AnyForm, Form, FormHooks};
pub use module::{ModuleContext, ModuleView};
pub use pass::{Changed, Conversion, ModulePass, Pass, PassResult};
pub use pass_options::PassOptions;
pub use pipeline::{Item, Pipeline};
pub use program::Program;
pub use registry::Registry;
pub use run::{RunOptions, split_run};
pub use schedule::Schedule;
pub use supply::Supply;
pub use targets::{Details, Remark};
