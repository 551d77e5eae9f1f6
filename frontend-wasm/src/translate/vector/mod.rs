//! The table of vector instructions, and those that take only a step or two.

mod composed;

use super::function::Translator;
use composed::Half;
use rivus_ir_cfg::{Emit, EmitVector, FloatCond, Inst, IntCond, Lanes, Op, Type, Value};
use wasmparser::{MemArg, Operator};

impl Translator<'_> {
    /// Translates a vector instruction, and says whether it is one.
    pub fn vector(&mut self, operator: &Operator<'_>) -> bool {
        use Lanes::*;
        use Operator::*;
        match *operator {
            V128Const { value } => self.apply(|this, []| this.vector_constant(value.i128().cast_unsigned())),
            V128Load { memarg } => self.load_whole(memarg, Type::V128),
            V128Store { memarg } => self.store_as(memarg, Type::V128),
            V128Load8x8S { memarg } => self.load_extended(memarg, I8x16, Op::SExt),
            V128Load8x8U { memarg } => self.load_extended(memarg, I8x16, Op::ZExt),
            V128Load16x4S { memarg } => self.load_extended(memarg, I16x8, Op::SExt),
            V128Load16x4U { memarg } => self.load_extended(memarg, I16x8, Op::ZExt),
            V128Load32x2S { memarg } => self.load_extended(memarg, I32x4, Op::SExt),
            V128Load32x2U { memarg } => self.load_extended(memarg, I32x4, Op::ZExt),
            V128Load8Splat { memarg } => self.apply(|this, [index]| this.load_splat(memarg, I8x16, index)),
            V128Load16Splat { memarg } => self.apply(|this, [index]| this.load_splat(memarg, I16x8, index)),
            V128Load32Splat { memarg } => self.apply(|this, [index]| this.load_splat(memarg, I32x4, index)),
            V128Load64Splat { memarg } => self.apply(|this, [index]| this.load_splat(memarg, I64x2, index)),
            V128Load32Zero { memarg } => self.load_alone(memarg, I32x4),
            V128Load64Zero { memarg } => self.load_alone(memarg, I64x2),
            V128Load8Lane { memarg, lane } => self.load_lane(memarg, I8x16, lane),
            V128Load16Lane { memarg, lane } => self.load_lane(memarg, I16x8, lane),
            V128Load32Lane { memarg, lane } => self.load_lane(memarg, I32x4, lane),
            V128Load64Lane { memarg, lane } => self.load_lane(memarg, I64x2, lane),
            V128Store8Lane { memarg, lane } => self.store_lane(memarg, I8x16, lane),
            V128Store16Lane { memarg, lane } => self.store_lane(memarg, I16x8, lane),
            V128Store32Lane { memarg, lane } => self.store_lane(memarg, I32x4, lane),
            V128Store64Lane { memarg, lane } => self.store_lane(memarg, I64x2, lane),

            I8x16Splat => self.splat(I8x16),
            I16x8Splat => self.splat(I16x8),
            I32x4Splat => self.splat(I32x4),
            I64x2Splat => self.splat(I64x2),
            F32x4Splat => self.splat(F32x4),
            F64x2Splat => self.splat(F64x2),
            I8x16ExtractLaneS { lane } => self.extract(I8x16, lane, Op::SExt),
            I8x16ExtractLaneU { lane } => self.extract(I8x16, lane, Op::ZExt),
            I16x8ExtractLaneS { lane } => self.extract(I16x8, lane, Op::SExt),
            I16x8ExtractLaneU { lane } => self.extract(I16x8, lane, Op::ZExt),
            I32x4ExtractLane { lane } => self.apply(|this, [x]| this.extract_lane(I32x4, x, lane.into())),
            I64x2ExtractLane { lane } => self.apply(|this, [x]| this.extract_lane(I64x2, x, lane.into())),
            F32x4ExtractLane { lane } => self.apply(|this, [x]| this.extract_lane(F32x4, x, lane.into())),
            F64x2ExtractLane { lane } => self.apply(|this, [x]| this.extract_lane(F64x2, x, lane.into())),
            I8x16ReplaceLane { lane } => self.replace(I8x16, lane),
            I16x8ReplaceLane { lane } => self.replace(I16x8, lane),
            I32x4ReplaceLane { lane } => self.replace(I32x4, lane),
            I64x2ReplaceLane { lane } => self.replace(I64x2, lane),
            F32x4ReplaceLane { lane } => self.replace(F32x4, lane),
            F64x2ReplaceLane { lane } => self.replace(F64x2, lane),

            I8x16Eq => self.compare_lanes(I8x16, IntCond::Eq),
            I8x16Ne => self.compare_lanes(I8x16, IntCond::Ne),
            I8x16LtS => self.compare_lanes(I8x16, IntCond::Slt),
            I8x16LtU => self.compare_lanes(I8x16, IntCond::Ult),
            I8x16GtS => self.compare_lanes(I8x16, IntCond::Sgt),
            I8x16GtU => self.compare_lanes(I8x16, IntCond::Ugt),
            I8x16LeS => self.compare_lanes(I8x16, IntCond::Sle),
            I8x16LeU => self.compare_lanes(I8x16, IntCond::Ule),
            I8x16GeS => self.compare_lanes(I8x16, IntCond::Sge),
            I8x16GeU => self.compare_lanes(I8x16, IntCond::Uge),
            I16x8Eq => self.compare_lanes(I16x8, IntCond::Eq),
            I16x8Ne => self.compare_lanes(I16x8, IntCond::Ne),
            I16x8LtS => self.compare_lanes(I16x8, IntCond::Slt),
            I16x8LtU => self.compare_lanes(I16x8, IntCond::Ult),
            I16x8GtS => self.compare_lanes(I16x8, IntCond::Sgt),
            I16x8GtU => self.compare_lanes(I16x8, IntCond::Ugt),
            I16x8LeS => self.compare_lanes(I16x8, IntCond::Sle),
            I16x8LeU => self.compare_lanes(I16x8, IntCond::Ule),
            I16x8GeS => self.compare_lanes(I16x8, IntCond::Sge),
            I16x8GeU => self.compare_lanes(I16x8, IntCond::Uge),
            I32x4Eq => self.compare_lanes(I32x4, IntCond::Eq),
            I32x4Ne => self.compare_lanes(I32x4, IntCond::Ne),
            I32x4LtS => self.compare_lanes(I32x4, IntCond::Slt),
            I32x4LtU => self.compare_lanes(I32x4, IntCond::Ult),
            I32x4GtS => self.compare_lanes(I32x4, IntCond::Sgt),
            I32x4GtU => self.compare_lanes(I32x4, IntCond::Ugt),
            I32x4LeS => self.compare_lanes(I32x4, IntCond::Sle),
            I32x4LeU => self.compare_lanes(I32x4, IntCond::Ule),
            I32x4GeS => self.compare_lanes(I32x4, IntCond::Sge),
            I32x4GeU => self.compare_lanes(I32x4, IntCond::Uge),
            I64x2Eq => self.compare_lanes(I64x2, IntCond::Eq),
            I64x2Ne => self.compare_lanes(I64x2, IntCond::Ne),
            I64x2LtS => self.compare_lanes(I64x2, IntCond::Slt),
            I64x2GtS => self.compare_lanes(I64x2, IntCond::Sgt),
            I64x2LeS => self.compare_lanes(I64x2, IntCond::Sle),
            I64x2GeS => self.compare_lanes(I64x2, IntCond::Sge),
            F32x4Eq => self.compare_float_lanes(F32x4, FloatCond::Oeq),
            F32x4Ne => self.compare_float_lanes(F32x4, FloatCond::Une),
            F32x4Lt => self.compare_float_lanes(F32x4, FloatCond::Olt),
            F32x4Gt => self.compare_float_lanes(F32x4, FloatCond::Ogt),
            F32x4Le => self.compare_float_lanes(F32x4, FloatCond::Ole),
            F32x4Ge => self.compare_float_lanes(F32x4, FloatCond::Oge),
            F64x2Eq => self.compare_float_lanes(F64x2, FloatCond::Oeq),
            F64x2Ne => self.compare_float_lanes(F64x2, FloatCond::Une),
            F64x2Lt => self.compare_float_lanes(F64x2, FloatCond::Olt),
            F64x2Gt => self.compare_float_lanes(F64x2, FloatCond::Ogt),
            F64x2Le => self.compare_float_lanes(F64x2, FloatCond::Ole),
            F64x2Ge => self.compare_float_lanes(F64x2, FloatCond::Oge),

            I8x16Abs => self.lanewise::<1>(Op::VAbs, I8x16),
            I8x16Neg => self.negate(I8x16),
            I8x16AllTrue => self.test_zero_lanes(I8x16, IntCond::Eq, 0),
            I8x16Bitmask => self.apply(|this, [x]| this.vsigns(I8x16, x)),
            I8x16Shl => self.lanewise::<2>(Op::VShl, I8x16),
            I8x16ShrS => self.lanewise::<2>(Op::VAShr, I8x16),
            I8x16ShrU => self.lanewise::<2>(Op::VLShr, I8x16),
            I8x16Add => self.lanewise::<2>(Op::VAdd, I8x16),
            I8x16Sub => self.lanewise::<2>(Op::VSub, I8x16),
            I8x16AddSatS => self.lanewise::<2>(Op::VSAddSat, I8x16),
            I8x16AddSatU => self.lanewise::<2>(Op::VUAddSat, I8x16),
            I8x16SubSatS => self.lanewise::<2>(Op::VSSubSat, I8x16),
            I8x16SubSatU => self.lanewise::<2>(Op::VUSubSat, I8x16),
            I8x16AvgrU => self.lanewise::<2>(Op::VAverage, I8x16),
            I8x16MinS => self.lanewise::<2>(Op::VSMin, I8x16),
            I8x16MinU => self.lanewise::<2>(Op::VUMin, I8x16),
            I8x16MaxS => self.lanewise::<2>(Op::VSMax, I8x16),
            I8x16MaxU => self.lanewise::<2>(Op::VUMax, I8x16),
            I8x16NarrowI16x8S => self.lanewise::<2>(Op::VSNarrow, I16x8),
            I8x16NarrowI16x8U => self.lanewise::<2>(Op::VUNarrow, I16x8),

            I16x8Abs => self.lanewise::<1>(Op::VAbs, I16x8),
            I16x8Neg => self.negate(I16x8),
            I16x8AllTrue => self.test_zero_lanes(I16x8, IntCond::Eq, 0),
            I16x8Bitmask => self.apply(|this, [x]| this.vsigns(I16x8, x)),
            I16x8Shl => self.lanewise::<2>(Op::VShl, I16x8),
            I16x8ShrS => self.lanewise::<2>(Op::VAShr, I16x8),
            I16x8ShrU => self.lanewise::<2>(Op::VLShr, I16x8),
            I16x8Add => self.lanewise::<2>(Op::VAdd, I16x8),
            I16x8Sub => self.lanewise::<2>(Op::VSub, I16x8),
            I16x8Mul => self.lanewise::<2>(Op::VMul, I16x8),
            I16x8AddSatS => self.lanewise::<2>(Op::VSAddSat, I16x8),
            I16x8AddSatU => self.lanewise::<2>(Op::VUAddSat, I16x8),
            I16x8SubSatS => self.lanewise::<2>(Op::VSSubSat, I16x8),
            I16x8SubSatU => self.lanewise::<2>(Op::VUSubSat, I16x8),
            I16x8AvgrU => self.lanewise::<2>(Op::VAverage, I16x8),
            I16x8MinS => self.lanewise::<2>(Op::VSMin, I16x8),
            I16x8MinU => self.lanewise::<2>(Op::VUMin, I16x8),
            I16x8MaxS => self.lanewise::<2>(Op::VSMax, I16x8),
            I16x8MaxU => self.lanewise::<2>(Op::VUMax, I16x8),
            I16x8NarrowI32x4S => self.lanewise::<2>(Op::VSNarrow, I32x4),
            I16x8NarrowI32x4U => self.lanewise::<2>(Op::VUNarrow, I32x4),
            I16x8ExtendLowI8x16S => self.apply(|this, [x]| this.extend(I8x16, Half::Low, Op::SExt, x)),
            I16x8ExtMulLowI8x16S => self.multiply_extended(I8x16, Half::Low, Op::SExt),
            I16x8ExtendHighI8x16S => self.apply(|this, [x]| this.extend(I8x16, Half::High, Op::SExt, x)),
            I16x8ExtMulHighI8x16S => self.multiply_extended(I8x16, Half::High, Op::SExt),
            I16x8ExtAddPairwiseI8x16S => self.add_pairs(I16x8, Op::VAShr),
            I16x8ExtendLowI8x16U => self.apply(|this, [x]| this.extend(I8x16, Half::Low, Op::ZExt, x)),
            I16x8ExtMulLowI8x16U => self.multiply_extended(I8x16, Half::Low, Op::ZExt),
            I16x8ExtendHighI8x16U => self.apply(|this, [x]| this.extend(I8x16, Half::High, Op::ZExt, x)),
            I16x8ExtMulHighI8x16U => self.multiply_extended(I8x16, Half::High, Op::ZExt),
            I16x8ExtAddPairwiseI8x16U => self.add_pairs(I16x8, Op::VLShr),

            I32x4Abs => self.lanewise::<1>(Op::VAbs, I32x4),
            I32x4Neg => self.negate(I32x4),
            I32x4AllTrue => self.test_zero_lanes(I32x4, IntCond::Eq, 0),
            I32x4Bitmask => self.apply(|this, [x]| this.vsigns(I32x4, x)),
            I32x4Shl => self.lanewise::<2>(Op::VShl, I32x4),
            I32x4ShrS => self.lanewise::<2>(Op::VAShr, I32x4),
            I32x4ShrU => self.lanewise::<2>(Op::VLShr, I32x4),
            I32x4Add => self.lanewise::<2>(Op::VAdd, I32x4),
            I32x4Sub => self.lanewise::<2>(Op::VSub, I32x4),
            I32x4Mul => self.lanewise::<2>(Op::VMul, I32x4),
            I32x4MinS => self.lanewise::<2>(Op::VSMin, I32x4),
            I32x4MinU => self.lanewise::<2>(Op::VUMin, I32x4),
            I32x4MaxS => self.lanewise::<2>(Op::VSMax, I32x4),
            I32x4MaxU => self.lanewise::<2>(Op::VUMax, I32x4),
            I32x4ExtendLowI16x8S => self.apply(|this, [x]| this.extend(I16x8, Half::Low, Op::SExt, x)),
            I32x4ExtMulLowI16x8S => self.multiply_extended(I16x8, Half::Low, Op::SExt),
            I32x4ExtendHighI16x8S => self.apply(|this, [x]| this.extend(I16x8, Half::High, Op::SExt, x)),
            I32x4ExtMulHighI16x8S => self.multiply_extended(I16x8, Half::High, Op::SExt),
            I32x4ExtAddPairwiseI16x8S => self.add_pairs(I32x4, Op::VAShr),
            I32x4ExtendLowI16x8U => self.apply(|this, [x]| this.extend(I16x8, Half::Low, Op::ZExt, x)),
            I32x4ExtMulLowI16x8U => self.multiply_extended(I16x8, Half::Low, Op::ZExt),
            I32x4ExtendHighI16x8U => self.apply(|this, [x]| this.extend(I16x8, Half::High, Op::ZExt, x)),
            I32x4ExtMulHighI16x8U => self.multiply_extended(I16x8, Half::High, Op::ZExt),
            I32x4ExtAddPairwiseI16x8U => self.add_pairs(I32x4, Op::VLShr),

            I64x2Abs => self.lanewise::<1>(Op::VAbs, I64x2),
            I64x2Neg => self.negate(I64x2),
            I64x2AllTrue => self.test_zero_lanes(I64x2, IntCond::Eq, 0),
            I64x2Bitmask => self.apply(|this, [x]| this.vsigns(I64x2, x)),
            I64x2Shl => self.lanewise::<2>(Op::VShl, I64x2),
            I64x2ShrS => self.lanewise::<2>(Op::VAShr, I64x2),
            I64x2ShrU => self.lanewise::<2>(Op::VLShr, I64x2),
            I64x2Add => self.lanewise::<2>(Op::VAdd, I64x2),
            I64x2Sub => self.lanewise::<2>(Op::VSub, I64x2),
            I64x2Mul => self.lanewise::<2>(Op::VMul, I64x2),
            I64x2ExtendLowI32x4S => self.apply(|this, [x]| this.extend(I32x4, Half::Low, Op::SExt, x)),
            I64x2ExtMulLowI32x4S => self.multiply_extended(I32x4, Half::Low, Op::SExt),
            I64x2ExtendHighI32x4S => self.apply(|this, [x]| this.extend(I32x4, Half::High, Op::SExt, x)),
            I64x2ExtMulHighI32x4S => self.multiply_extended(I32x4, Half::High, Op::SExt),
            I64x2ExtendLowI32x4U => self.apply(|this, [x]| this.extend(I32x4, Half::Low, Op::ZExt, x)),
            I64x2ExtMulLowI32x4U => self.multiply_extended(I32x4, Half::Low, Op::ZExt),
            I64x2ExtendHighI32x4U => self.apply(|this, [x]| this.extend(I32x4, Half::High, Op::ZExt, x)),
            I64x2ExtMulHighI32x4U => self.multiply_extended(I32x4, Half::High, Op::ZExt),
            I8x16Popcnt => self.apply(|this, [x]| this.count_bits(x)),
            I16x8Q15MulrSatS => self.apply(|this, [a, b]| this.multiply_fractions(a, b)),
            I32x4DotI16x8S => self.lanewise::<2>(Op::VDot, I16x8),

            F32x4Ceil => self.lanewise::<1>(Op::VCeil, F32x4),
            F32x4Floor => self.lanewise::<1>(Op::VFloor, F32x4),
            F32x4Trunc => self.lanewise::<1>(Op::VTrunc, F32x4),
            F32x4Nearest => self.lanewise::<1>(Op::VNearest, F32x4),
            F32x4Sqrt => self.lanewise::<1>(Op::VSqrt, F32x4),
            F32x4Add => self.lanewise::<2>(Op::VAdd, F32x4),
            F32x4Sub => self.lanewise::<2>(Op::VSub, F32x4),
            F32x4Mul => self.lanewise::<2>(Op::VMul, F32x4),
            F32x4Div => self.lanewise::<2>(Op::VDiv, F32x4),
            F32x4Abs => self.apply(|this, [x]| this.mask_lanes(Op::And, F32x4, x, (1 << 31) - 1)),
            F32x4Neg => self.apply(|this, [x]| this.mask_lanes(Op::Xor, F32x4, x, 1 << 31)),
            F32x4Min => self.apply(|this, [a, b]| this.extremum(Op::VFMin, F32x4, a, b)),
            F32x4PMin => self.apply(|this, [a, b]| this.on_lanes(Op::VFMin, F32x4, &[b, a])),
            F32x4Max => self.apply(|this, [a, b]| this.extremum(Op::VFMax, F32x4, a, b)),
            F32x4PMax => self.apply(|this, [a, b]| this.on_lanes(Op::VFMax, F32x4, &[b, a])),

            F64x2Ceil => self.lanewise::<1>(Op::VCeil, F64x2),
            F64x2Floor => self.lanewise::<1>(Op::VFloor, F64x2),
            F64x2Trunc => self.lanewise::<1>(Op::VTrunc, F64x2),
            F64x2Nearest => self.lanewise::<1>(Op::VNearest, F64x2),
            F64x2Sqrt => self.lanewise::<1>(Op::VSqrt, F64x2),
            F64x2Add => self.lanewise::<2>(Op::VAdd, F64x2),
            F64x2Sub => self.lanewise::<2>(Op::VSub, F64x2),
            F64x2Mul => self.lanewise::<2>(Op::VMul, F64x2),
            F64x2Div => self.lanewise::<2>(Op::VDiv, F64x2),
            F64x2Abs => self.apply(|this, [x]| this.mask_lanes(Op::And, F64x2, x, (1 << 63) - 1)),
            F64x2Neg => self.apply(|this, [x]| this.mask_lanes(Op::Xor, F64x2, x, 1 << 63)),
            F64x2Min => self.apply(|this, [a, b]| this.extremum(Op::VFMin, F64x2, a, b)),
            F64x2PMin => self.apply(|this, [a, b]| this.on_lanes(Op::VFMin, F64x2, &[b, a])),
            F64x2Max => self.apply(|this, [a, b]| this.extremum(Op::VFMax, F64x2, a, b)),
            F64x2PMax => self.apply(|this, [a, b]| this.on_lanes(Op::VFMax, F64x2, &[b, a])),

            V128And => self.on_two(Op::And),
            V128Or => self.on_two(Op::Or),
            V128Xor => self.on_two(Op::Xor),
            V128Not => self.apply(|this, [x]| this.binary_imm(Op::Xor, x, -1)),
            V128AndNot => self.apply(|this, [a, b]| {
                let inverted = this.binary_imm(Op::Xor, b, -1);
                this.binary(Op::And, a, inverted)
            }),
            V128Bitselect => self.apply(|this, [if_set, if_clear, mask]| this.vselect(mask, if_set, if_clear)),
            V128AnyTrue => self.test_zero_lanes(I8x16, IntCond::Ne, 0xffff),
            I8x16Shuffle { lanes } => self.apply(|this, [a, b]| this.shuffle_bytes(a, b, lanes)),
            I8x16Swizzle => self.apply(|this, [x, pattern]| {
                let zero = this.vector_constant(0);
                this.emit(Inst::new(Op::Shuffle, Type::V128, &[x, zero, pattern]))
            }),

            F32x4ConvertI32x4S => self.lanewise::<1>(Op::VSToF, F32x4),
            F64x2ConvertLowI32x4S => self.lanewise::<1>(Op::VSToF, F64x2),
            F32x4DemoteF64x2Zero => self.lanewise::<1>(Op::VFConvert, F64x2),
            F64x2PromoteLowF32x4 => self.lanewise::<1>(Op::VFConvert, F32x4),
            F32x4ConvertI32x4U => self.apply(|this, [x]| this.unsigned_to_singles(x)),
            F64x2ConvertLowI32x4U => self.apply(|this, [x]| this.unsigned_to_doubles(x)),
            I32x4TruncSatF32x4S => self.apply(|this, [x]| this.singles_to_signed(x)),
            I32x4TruncSatF32x4U => self.apply(|this, [x]| this.singles_to_unsigned(x)),
            I32x4TruncSatF64x2SZero => self.apply(|this, [x]| this.doubles_to_signed(x)),
            I32x4TruncSatF64x2UZero => self.apply(|this, [x]| this.doubles_to_unsigned(x)),
            _ => return false,
        }
        true
    }

    fn lanewise<const N: usize>(&mut self, op: Op, lanes: Lanes) {
        self.apply(|this, operands: [Value; N]| this.on_lanes(op, lanes, &operands));
    }

    fn compare_lanes(&mut self, lanes: Lanes, cond: IntCond) {
        self.apply(|this, [a, b]| this.vicmp(lanes, cond, a, b));
    }

    fn compare_float_lanes(&mut self, lanes: Lanes, cond: FloatCond) {
        self.apply(|this, [a, b]| this.vfcmp(lanes, cond, a, b));
    }

    fn negate(&mut self, lanes: Lanes) {
        let zero = self.vector_constant(0);
        self.apply(|this, [x]| this.on_lanes(Op::VSub, lanes, &[zero, x]));
    }

    /// Compares `bits` with a number that has a bit for each byte of each lane that is zero.
    fn test_zero_lanes(&mut self, lanes: Lanes, cond: IntCond, bits: i64) {
        let zero = self.vector_constant(0);
        self.apply(|this, [x]| {
            let zeros = this.vicmp(lanes, IntCond::Eq, x, zero);
            let zeros = this.vsigns(Lanes::I8x16, zeros);
            this.icmp_imm(cond, zeros, bits)
        });
    }

    fn splat(&mut self, lanes: Lanes) {
        self.apply(|this, [scalar]| {
            let scalar = this.resize(Op::ZExt, lanes.ty(), scalar);
            this.on_lanes(Op::Splat, lanes, &[scalar])
        });
    }

    fn extract(&mut self, lanes: Lanes, lane: u8, extend: Op) {
        self.apply(|this, [x]| {
            let scalar = this.extract_lane(lanes, x, lane.into());
            this.cast(extend, Type::I32, scalar)
        });
    }

    fn replace(&mut self, lanes: Lanes, lane: u8) {
        self.apply(|this, [x, scalar]| {
            let scalar = this.resize(Op::ZExt, lanes.ty(), scalar);
            this.insert_lane(lanes, x, lane.into(), scalar)
        });
    }

    fn load_splat(&mut self, memarg: MemArg, lanes: Lanes, index: Value) -> Value {
        let scalar = self.read(memarg, lanes.ty(), index);
        self.on_lanes(Op::Splat, lanes, &[scalar])
    }

    fn load_extended(&mut self, memarg: MemArg, lanes: Lanes, extend: Op) {
        self.load_alone(memarg, Lanes::I64x2);
        self.apply(|this, [x]| this.extend(lanes, Half::Low, extend, x));
    }

    fn load_alone(&mut self, memarg: MemArg, lanes: Lanes) {
        self.apply(|this, []| this.vector_constant(0));
        self.load_lane(memarg, lanes, 0);
    }

    fn load_lane(&mut self, memarg: MemArg, lanes: Lanes, lane: u8) {
        self.apply(|this, [index, x]| {
            let scalar = this.read(memarg, lanes.ty(), index);
            this.insert_lane(lanes, x, lane.into(), scalar)
        });
    }

    fn store_lane(&mut self, memarg: MemArg, lanes: Lanes, lane: u8) {
        let [index, x] = self.pop();
        let scalar = self.extract_lane(lanes, x, lane.into());
        self.write(memarg, index, scalar);
    }
}
