//! Line information, as a front end gives it.

use crate::{Emit, FunctionBuilder, Location, Scope, ScopeKind, SourceLoc};

impl FunctionBuilder<'_> {
    /// Says that what is built from now on comes from this line and column of a function of the source, for debuggers
    /// and backtraces. The first call also says which function this one is.
    ///
    /// ```
    /// use rivus_ir_cfg::{Emit, FunctionBuilder, Module, ScopeData, Signature, Type};
    ///
    /// let mut module = Module::default();
    /// let file = module.symbols.sources.add_file("/home/me", "square.toy");
    /// let scope = module.symbols.sources.add_scope(ScopeData::function("square", file, 1))?;
    /// let symbol = module.symbols.declare_function("square", Signature::new(&[Type::I32], &[Type::I32]))?;
    ///
    /// let mut b = FunctionBuilder::new(&mut module, symbol);
    /// b.locate(scope, 2, 14);
    /// let square = b.binary(rivus_ir_cfg::Op::Mul, b.params()[0], b.params()[0]);
    /// b.ret(&[square]);
    /// b.finish()?;
    /// assert!(rivus_ir_cfg::text::print_module(&module).contains("!2 = scope0 file0:2:14"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// For code from another file, or that the front end has inlined, set [`loc`](Self::loc) to what
    /// [`Locations::add`](crate::Locations::add) gives.
    pub fn locate(&mut self, scope: Scope, line: u32, column: u32) {
        let kind = self.symbols().sources.get_scope(scope).map(|data| &data.kind);
        let Some(&ScopeKind::Function { file, line: opening, .. }) = kind else {
            return self.refuse_here(format!("{scope} is not a function of the source"));
        };
        let location = Location { scope, file, line, column, inlined_at: SourceLoc::NONE };
        let (last, locations) = (self.loc, &mut self.dfg_mut().locations);
        if locations.is_empty() {
            locations.add(Location { line: opening, column: 0, ..location });
        } else if locations.get(last) == Some(location) {
            return;
        }
        self.loc = locations.add(location);
    }
}
