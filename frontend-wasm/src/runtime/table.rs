//! A table's elements, and the view through which compiled code finds them when they have moved.

use crate::contract::{Element, TableView};
use crate::{Bounds, ValType};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub struct TableData {
    pub ty: ValType,
    max: Option<u32>,
    elements: Vec<Element>,
    /// Compiled code has its address.
    view: Arc<TableView>,
}

impl TableData {
    /// A table without elements.
    pub fn new(ty: ValType, max: Option<u32>) -> TableData {
        TableData { ty, max, elements: Vec::new(), view: Arc::default() }
    }

    pub fn view_address(&self) -> usize {
        Arc::as_ptr(&self.view) as usize
    }

    /// The size now, and the greatest.
    pub fn bounds(&self) -> Bounds {
        Bounds { min: self.elements.len() as u32, max: self.max }
    }

    pub fn elements(&mut self) -> &mut [Element] {
        &mut self.elements
    }

    /// Adds elements, unless the table would pass its maximum. Gives the old number.
    pub fn grow(&mut self, count: u32, element: Element) -> Option<u32> {
        let old = self.elements.len() as u32;
        let length = old.checked_add(count).filter(|&length| self.max.is_none_or(|max| length <= max))?;
        self.elements.try_reserve(count as usize).ok()?;
        self.elements.resize(length as usize, element);
        self.view.elements.store(self.elements.as_ptr() as usize, Relaxed);
        self.view.length.store(length, Relaxed);
        Some(old)
    }
}
