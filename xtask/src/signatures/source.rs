//! The C text of a callee and a caller for each signature. The sender fills each value, and the receiver notes it.

use fastrand::Rng;

use super::types::{Leaf, Type, Types};

const PRELUDE: &str = "#include <stdarg.h>
unsigned long next(void);
void note(unsigned long), fill_bytes(void *, int), note_bytes(const void *, int);
";

struct Signature {
    result: Type,
    arguments: Vec<Type>,
    /// How many arguments have a parameter. The others are variadic.
    named: usize,
}

/// A file that defines the table `SIDE`, with `count` entries and then a null one.
pub fn generate(seed: u64, count: usize, has_avx: bool) -> String {
    let mut types = Types { rng: Rng::with_seed(seed), declarations: Vec::new(), has_avx };
    let (mut functions, mut table) = (String::new(), String::new());
    for index in 0..count {
        let signature = Signature::random(&mut types);
        functions += &(signature.callee(index) + &signature.caller(index));
        table += &format!("    {{caller{index}, callee{index}}},\n");
    }
    let declarations = types.declarations.concat();
    format!(
        "{PRELUDE}{declarations}{functions}\nconst struct {{ void *caller, *callee; }} SIDE[] = {{\n{table}    {{0}}\n}};\n"
    )
}

impl Signature {
    fn random(types: &mut Types) -> Signature {
        // The hard cases come when the registers of a class are nearly used up.
        let mut arguments = Vec::from_iter((0..types.pick(&[0, 0, 0, 4, 5, 6])).map(|_| types.integer()));
        let in_vector_register = if types.rng.u8(..4) == 0 { Types::vector } else { Types::float };
        arguments.extend((0..types.pick(&[0, 0, 0, 0, 7, 8])).map(|_| in_vector_register(types)));
        arguments.extend((0..types.pick(&[1, 2, 3, 4, 6, 12])).map(|_| types.any(2)));
        let mut named = arguments.len();
        if types.rng.u8(..4) == 0 {
            // `va_start` needs a last parameter that is not promoted either.
            let first = types.rng.usize(..named);
            arguments[first..].fill_with(|| types.variadic());
            named = first + 1;
        }
        Signature { result: types.any(2), arguments, named }
    }

    fn callee(&self, index: usize) -> String {
        let Signature { result, arguments, named } = self;
        let mut parameters = Vec::from_iter((0..*named).map(|n| format!("{} a{n}", arguments[n].name)));
        let mut body = String::new();
        if *named < arguments.len() {
            parameters.push("...".to_owned());
            body += &format!("    va_list list;\n    va_start(list, a{});\n", named - 1);
            for (n, Type { name, .. }) in arguments.iter().enumerate().skip(*named) {
                body += &format!("    {name} a{n} = va_arg(list, {name});\n");
            }
            body += "    va_end(list);\n";
        }
        body.extend(arguments.iter().enumerate().map(|(n, argument)| note(&format!("a{n}"), argument)));
        body += &declare_and_fill("result", result);
        format!("\nstatic {} callee{index}({}) {{\n{body}    return result;\n}}\n", result.name, parameters.join(", "))
    }

    fn caller(&self, index: usize) -> String {
        let names = Vec::from_iter((0..self.arguments.len()).map(|n| format!("a{n}")));
        let arguments = || names.iter().zip(&self.arguments);
        let mut body: String = arguments().map(|(name, argument)| declare_and_fill(name, argument)).collect();
        body += &format!("    {} result = callee({});\n", self.result.name, names.join(", "));
        body += &note("result", &self.result);
        // The caller's own copy must outlast the call.
        body.extend(arguments().next_back().map(|(name, argument)| note(name, argument)));
        format!("\nstatic void caller{index}(__typeof__(callee{index}) *callee) {{\n{body}}}\n")
    }
}

fn declare_and_fill(variable: &str, ty: &Type) -> String {
    let statements = each_leaf(variable, ty, |place, leaf| match leaf {
        Leaf::Boolean => format!("{place} = next() & 1;"),
        Leaf::Integer => format!("{place} = next();"),
        Leaf::Bytes(count) => format!("fill_bytes(&{place}, {count});"),
        Leaf::ComplexLongDouble => format!("__real__ {place} = next(), __imag__ {place} = next();"),
    });
    format!("    {} {variable};\n{statements}", ty.name)
}

fn note(variable: &str, ty: &Type) -> String {
    each_leaf(variable, ty, |place, leaf| match leaf {
        Leaf::Boolean | Leaf::Integer => format!("note({place});"),
        Leaf::Bytes(count) => format!("note_bytes(&{place}, {count});"),
        Leaf::ComplexLongDouble => format!("note(__real__ {place}), note(__imag__ {place});"),
    })
}

fn each_leaf(variable: &str, ty: &Type, statement: impl Fn(String, Leaf) -> String) -> String {
    ty.leaves.iter().map(|(path, leaf)| format!("    {}\n", statement(format!("{variable}{path}"), *leaf))).collect()
}
