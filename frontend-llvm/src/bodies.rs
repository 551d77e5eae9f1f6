//! Spreads the bodies of functions over threads, for either reader.

use crate::error::{Fault, FirstFault, Result};
use crate::translate::{Translation, Workspace};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Below this many bytes of text, waking other threads takes longer than the work.
const PARALLEL_SIZE: usize = 256 << 10;

/// Translates the functions that start at these rising positions, up to the first fault. Each thread has its own reader.
pub fn translate_all<R: Send>(
    starts: &[u32],
    text_size: usize,
    reader: R,
    fork: fn(&R) -> R,
    faults: &mut FirstFault,
    translate: impl Fn(&mut R, &mut Workspace, usize) -> Result<Translation> + Sync,
) -> Vec<Translation> {
    // The next function to take, and where the first known fault, or the function that has it, starts.
    let (next, stop_at) = (AtomicUsize::new(0), AtomicU32::new(faults.position()));
    let take_some = |mut reader: R| -> std::result::Result<Vec<Translation>, (u32, Fault)> {
        let (mut workspace, mut functions) = (Workspace::default(), Vec::new());
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(&start) = starts.get(index).filter(|&&start| start < stop_at.load(Relaxed)) else {
                return Ok(functions);
            };
            let function = translate(&mut reader, &mut workspace, index).map_err(|fault| (start, fault));
            functions.push(function.inspect_err(|_| _ = stop_at.fetch_min(start, Relaxed))?);
        }
    };
    let threads = if text_size < PARALLEL_SIZE { 1 } else { rayon::current_num_threads() };
    let results = if threads == 1 {
        vec![take_some(reader)]
    } else {
        (0..threads).map(|_| fork(&reader)).collect::<Vec<_>>().into_par_iter().map(take_some).collect()
    };

    // Threads may find faults in later functions too, which one thread would not have reached.
    let first_failed = stop_at.into_inner();
    let results =
        results.into_iter().filter(|result| result.as_ref().err().is_none_or(|(start, _)| *start == first_failed));
    results.filter_map(|result| faults.note(result.map_err(|(_, fault)| fault))).flatten().collect()
}
