//! Types as LLVM spells them, for messages.

use super::id::NAMED;
use super::{Shape, TypeId, Types};
use crate::error::{LONGEST_EXCERPT, excerpt};

impl Types {
    #[cold]
    pub fn name(&self, ty: TypeId) -> String {
        let mut text = Vec::new();
        self.spell(ty, &mut text);
        excerpt(&text)
    }

    /// Stops where the message would cut it off. In bitcode, a few records can stand for a spelling of any length.
    fn spell(&self, ty: TypeId, text: &mut Vec<u8>) {
        if text.len() > LONGEST_EXCERPT {
            return;
        } else if let Some(name) = self.names.get(&ty) {
            return text.extend(b"%".iter().chain(name));
        } else if let Some((_, name, _)) = NAMED.iter().find(|named| named.0 == ty) {
            return text.extend(name.bytes());
        }
        let (open, members, close) = match self[ty].shape {
            Shape::Scalar | Shape::Unsized => (format!("i{}", ty.bits()), Vec::new(), ""),
            Shape::WideInt { bits } => (format!("i{bits}"), Vec::new(), ""),
            Shape::Array { element, len } => (format!("[{len} x "), vec![element], "]"),
            Shape::Vector { element, len } => (format!("<{len} x "), vec![element], ">"),
            Shape::Struct { fields, packed } => {
                let (open, close) = if packed { ("<{ ", " }>") } else { ("{ ", " }") };
                (open.into(), self.fields(fields).iter().map(|field| field.ty).collect(), close)
            }
        };
        text.extend(open.bytes());
        for (index, member) in members.into_iter().enumerate() {
            text.extend(if index == 0 { "" } else { ", " }.bytes());
            self.spell(member, text);
        }
        text.extend(close.bytes());
    }
}

#[test]
fn a_type_with_shared_members_is_cut_short() {
    let mut types = Types::new(16);
    let array = types.array(TypeId::FS_PTR, 2).unwrap();
    let pair = types.literal_struct(&[TypeId::I8, array], true).unwrap();
    assert_eq!(types.name(pair), "<{ i8, [2 x ptr addrspace(257)] }>");
    let huge = (0..200).fold(pair, |half, _| types.literal_struct(&[half, half], false).unwrap());
    assert_eq!(types.name(huge), "{ ".repeat(LONGEST_EXCERPT / 2) + "...");
}
