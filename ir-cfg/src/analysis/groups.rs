//! Many short lists in two flat arrays.

/// A list for each number below some bound. It is small enough to stay in the cache where a list in each record of a
/// table would not, which matters to a walk that looks at the far end of every edge.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Puts each item in the group that comes with it, in order.
    #[inline]
    pub fn new(groups: usize, pairs: impl DoubleEndedIterator<Item = (usize, T)> + Clone) -> Groups<T> {
        // Each entry first marks the end of its group, and moves to the start as the group is filled.
        let mut starts = vec![0u32; groups + 1];
        pairs.clone().for_each(|(group, _)| starts[group] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = pairs.clone().next().map_or_else(Vec::new, |(_, any)| vec![any; total as usize]);
        for (group, item) in pairs.rev() {
            starts[group] -= 1;
            items[starts[group] as usize] = item;
        }
        Groups { starts, items }
    }

    /// One group for each list.
    pub fn of_lists<'l>(lists: impl ExactSizeIterator<Item = &'l [T]>) -> Groups<T>
    where
        T: 'l,
    {
        let (mut starts, mut items) = (Vec::with_capacity(lists.len() + 1), Vec::with_capacity(lists.len()));
        starts.push(0);
        for list in lists {
            list.iter().for_each(|&item| items.push(item));
            starts.push(items.len() as u32);
        }
        Groups { starts, items }
    }

    /// The items of one group.
    #[inline]
    pub fn get(&self, group: usize) -> &[T] {
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }
}
