//! The vector instructions of SSE up to 4.2.
//!
//! Only those that read part of a vector take memory here. In their legacy encoding a whole one would have to be aligned.

/// Gives `$with` the instructions by the form of their operands, each with its mnemonic.
macro_rules! packed_instructions {
    ($with:ident) => {
        $with! {
            // dst = src op rm
            commutative:
                Paddb paddb, Paddw paddw, Paddd paddd, Paddq paddq, Addps addps, Addpd addpd,
                Paddsb paddsb, Paddsw paddsw, Paddusb paddusb, Paddusw paddusw, Pavgb pavgb, Pavgw pavgw,
                Pmullw pmullw, Pmulld pmulld, Mulps mulps, Mulpd mulpd, Pmulhw pmulhw, Pmulhuw pmulhuw,
                Pmuldq pmuldq, Pmuludq pmuludq, Pmaddwd pmaddwd, Psadbw psadbw,
                Pminsb pminsb, Pminsw pminsw, Pminsd pminsd, Pminub pminub, Pminuw pminuw, Pminud pminud,
                Pmaxsb pmaxsb, Pmaxsw pmaxsw, Pmaxsd pmaxsd, Pmaxub pmaxub, Pmaxuw pmaxuw, Pmaxud pmaxud,
                Pcmpeqb pcmpeqb, Pcmpeqw pcmpeqw, Pcmpeqd pcmpeqd, Pcmpeqq pcmpeqq;
            binary:
                Psubb psubb, Psubw psubw, Psubd psubd, Psubq psubq, Subps subps, Subpd subpd,
                Psubsb psubsb, Psubsw psubsw, Psubusb psubusb, Psubusw psubusw, Divps divps, Divpd divpd,
                Minps minps, Minpd minpd, Maxps maxps, Maxpd maxpd, Andnps andnps,
                Pcmpgtb pcmpgtb, Pcmpgtw pcmpgtw, Pcmpgtd pcmpgtd, Pcmpgtq pcmpgtq,
                Psllw psllw, Pslld pslld, Psllq psllq, Psrlw psrlw, Psrld psrld, Psrlq psrlq, Psraw psraw, Psrad psrad,
                Packsswb packsswb, Packssdw packssdw, Packuswb packuswb, Packusdw packusdw, Pshufb pshufb,
                Punpcklbw punpcklbw, Punpcklwd punpcklwd, Punpckldq punpckldq, Punpcklqdq punpcklqdq,
                Punpckhbw punpckhbw, Punpckhwd punpckhwd, Punpckhdq punpckhdq, Punpckhqdq punpckhqdq;
            // dst = op(src, rm, imm)
            binary_imm:
                Cmpps cmpps, Cmppd cmppd, Cmpss cmpss, Cmpsd cmpsd,
                Shufps shufps, Pblendw pblendw, Palignr palignr, Insertps insertps;
            // dst = src op imm
            shift:
                PsllwImm psllw, PslldImm pslld, PsllqImm psllq, PsrlwImm psrlw, PsrldImm psrld, PsrlqImm psrlq,
                PsrawImm psraw, PsradImm psrad, Pslldq pslldq, Psrldq psrldq;
            // dst = src with lane imm from the general register rm
            insert: Pinsrb pinsrb Rd, Pinsrw pinsrw Rd, Pinsrd pinsrd Rd, Pinsrq pinsrq Rq;
            // dst = op(rm), where dst may be a general register
            unary:
                Pabsb pabsb Rx, Pabsw pabsw Rx, Pabsd pabsd Rx, Sqrtps sqrtps Rx, Sqrtpd sqrtpd Rx, Movq movq Rx,
                Cvtdq2ps cvtdq2ps Rx, Cvtdq2pd cvtdq2pd Rx, Cvttps2dq cvttps2dq Rx, Cvttpd2dq cvttpd2dq Rx,
                Cvtps2pd cvtps2pd Rx, Cvtpd2ps cvtpd2ps Rx,
                Pmovsxbw pmovsxbw Rx, Pmovsxbd pmovsxbd Rx, Pmovsxbq pmovsxbq Rx,
                Pmovsxwd pmovsxwd Rx, Pmovsxwq pmovsxwq Rx, Pmovsxdq pmovsxdq Rx,
                Pmovzxbw pmovzxbw Rx, Pmovzxbd pmovzxbd Rx, Pmovzxbq pmovzxbq Rx,
                Pmovzxwd pmovzxwd Rx, Pmovzxwq pmovzxwq Rx, Pmovzxdq pmovzxdq Rx,
                Pmovmskb pmovmskb Rd, Movmskps movmskps Rd, Movmskpd movmskpd Rd;
            // dst = op(rm, imm)
            unary_imm:
                Pshufd pshufd Rx, Roundps roundps Rx, Roundpd roundpd Rx,
                Pextrb pextrb Rd, Pextrw pextrw Rd, Pextrd pextrd Rd, Pextrq pextrq Rq;
        }
    };
}
pub(crate) use packed_instructions;

macro_rules! declare {
    (
        commutative: $($commutative:ident $_c:ident),*;
        binary: $($binary:ident $_b:ident),*;
        binary_imm: $($binary_imm:ident $_bi:ident),*;
        shift: $($shift:ident $_s:ident),*;
        insert: $($insert:ident $_i:ident $_ir:ident),*;
        unary: $($unary:ident $_u:ident $_ur:ident),*;
        unary_imm: $($unary_imm:ident $_ui:ident $_uir:ident),*;
    ) => {
        /// A vector instruction, by its mnemonic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Packed {
            $($commutative,)* $($binary,)* $($binary_imm,)* $($shift,)* $($insert,)* $($unary,)* $($unary_imm,)*
        }

        impl Packed {
            #[cfg(test)]
            pub const ALL: &[Packed] = &[
                $(Packed::$commutative,)* $(Packed::$binary,)* $(Packed::$binary_imm,)* $(Packed::$shift,)*
                $(Packed::$insert,)* $(Packed::$unary,)* $(Packed::$unary_imm,)*
            ];

            pub const fn is_commutative(self) -> bool {
                matches!(self, $(Packed::$commutative)|*)
            }

            pub const fn is_two_address(self) -> bool {
                !matches!(self, $(Packed::$unary)|* | $(Packed::$unary_imm)|*)
            }

            pub const fn has_immediate(self) -> bool {
                !matches!(self, $(Packed::$commutative)|* | $(Packed::$binary)|* | $(Packed::$unary)|*)
            }
        }
    };
}
packed_instructions!(declare);
