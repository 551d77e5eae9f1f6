//! Terminators and their edges.

use super::Selector;
use super::call::catching::tested_call;
use crate::Unsupported;
use crate::mir::{Alu, Class, Inst, Op as M, Operand, Place, Reg, Run, Size};
use rivus_ir_cfg::{BlockData, Case, Op, Terminator, Value};

impl<'a> Selector<'a> {
    /// Gives the instructions that are left to select, which excludes a call that has become a jump.
    pub(super) fn select_terminator(&mut self, block: &'a BlockData) -> Result<&'a [Value], Unsupported> {
        let first_edge = self.out.code.blocks[self.block].edges.start;
        match &block.terminator {
            Terminator::Jump(_) => self.emit(Inst::bare(M::Jump)),
            terminator if let Some(call) = tested_call(self.dfg, terminator) => self.select_unwinding(call),
            Terminator::Branch { cond, .. } => {
                let cond = self.test(*cond);
                self.emit(Inst::bare(M::Branch(cond)));
            }
            Terminator::Switch { value, cases, .. } => self.select_table_jump(*value, cases, first_edge),
            Terminator::Goto { address, labels, .. } => {
                self.out.labels.extend(labels.iter().copied().zip(first_edge..));
                let address = self.reg(*address);
                self.emit(Inst::bare(M::JumpIndirect).src(address));
            }
            Terminator::Return(results) => match self.tail_call(&block.insts, results)? {
                Some(position) => {
                    self.select_tail_call(block.insts[position]);
                    return Ok(&block.insts[..position]);
                }
                None => self.select_return(results),
            },
            Terminator::Unreachable => self.emit(Inst::bare(M::Unreachable)),
        }
        for (edge, index) in block.terminator.edges().iter().zip(first_edge as usize..) {
            let start = self.out.lists.len();
            for &arg in &edge.args {
                let reg = if self.dfg[arg].op == Op::Undef { Reg::NONE } else { self.reg(arg) };
                self.out.lists.push(reg);
            }
            self.out.code.edges[index].args = Run::new(start, self.out.lists.len());
        }
        Ok(&block.insts)
    }

    fn select_table_jump(&mut self, index: Value, cases: &[Case], first_edge: u32) {
        let mut entries = vec![first_edge; cases.last().map_or(0, |last| last.value as usize + 1)];
        cases.iter().for_each(|case| entries[case.value as usize] += case.choice);
        let table = Inst::bare(M::Lea).rm(Operand::at(Place::Table, self.out.tables.len() as u32, 0));
        self.out.tables.push(entries);

        let (table, index) = (self.constant(Class::Int64, table), self.reg(index));
        let entry = Inst::bare(M::Movsx(Size::S32)).rm(Operand::indexed(table, index, 2));
        let distance = self.temporary(Class::Int64, entry);
        let target = self.temporary(Class::Int64, Inst::bare(M::Alu(Alu::Add)).src(distance).rm(table));
        self.emit(Inst::bare(M::JumpIndirect).src(target));
    }
}
