//! A whole compiler for a toy language, driven by the pass manager: two forms, an analysis, a module analysis, a
//! folder, an inliner, a module pass and a code generator.
//!
//! Run it with `cargo run -p rivus-pass-manager --example toy [PIPELINE]`.

use rivus_pass_manager::{
    Analysis, AnyForm, Changed, Context, ModuleAnalysis, ModuleContext, ModuleView, Pass, PassError, PassOptions,
    PassResult, Program, Registry, Remark, RunOptions,
};

/// What all functions share.
struct Symbols {
    names: Vec<&'static str>,
}

/// The first form: a function is an expression.
#[derive(Clone, Debug)]
enum Tree {
    Number(i64),
    Input,
    Call(usize),
    Add(Box<Tree>, Box<Tree>),
}

/// The second form: instructions for a stack machine.
struct Code(Vec<String>);

const PIPELINE: &str = "callees-first(inline{limit=3},fold),prune";

fn main() -> Result<(), PassError> {
    println!("{}", compile(std::env::args().nth(1).as_deref().unwrap_or(PIPELINE))?);
    Ok(())
}

#[test]
fn calls_are_inlined_and_folded() {
    assert!(compile(PIPELINE).unwrap().ends_with("\n\nmain: read; push 7; add"));
}

/// The schedule, and then the code.
fn compile(pipeline: &str) -> Result<String, PassError> {
    let add = |left, right| Tree::Add(Box::new(left), Box::new(right));
    let mut program = Program::new(Symbols { names: vec!["main", "two", "five"] });
    program.insert(0, "main", add(Tree::Input, add(Tree::Call(1), Tree::Call(2))));
    program.insert(1, "two", add(Tree::Number(1), Tree::Number(1)));
    program.insert(2, "five", add(Tree::Call(1), Tree::Number(3)));

    let schedule = registry().schedule(&pipeline.parse()?, "tree", "code")?;
    schedule.run(&mut program, &RunOptions { verify_each: true, ..RunOptions::default() })?;

    let (symbols, functions) = program.into_parts::<Code>();
    let line = |(index, Code(code)): (usize, Code)| format!("\n{}: {}", symbols.names[index], code.join("; "));
    Ok(schedule.explain() + &functions.into_iter().map(line).collect::<String>())
}

fn registry() -> Registry<Symbols> {
    let mut registry = Registry::new();
    registry.form::<Tree>("tree").print(|tree, _, _| format!("{tree:?}\n")).size(size).references(calls);
    registry.form::<Code>("code").print(|Code(code), _, _| code.join("\n"));

    registry.pass_fn("fold", "Adds numbers.", |tree: &mut Tree, _| Ok(fold(tree).into()));
    registry
        .pass("inline", "Replaces calls by their callees.", Inline::default)
        .requires_of_callees::<Size>()
        .requires_module_analysis::<CallCounts>();
    registry
        .module_pass_fn("prune", "Removes functions that nothing calls.", prune)
        .requires_module_analysis::<CallCounts>();
    registry.conversion_fn("generate", "Makes stack code.", |tree: Tree, cx| Ok(Code(generate(&tree, cx.shared()))));
    registry
}

/// An analysis of one function.
struct Size;

impl Analysis<Symbols> for Size {
    type Form = Tree;
    type Output = usize;
    const NAME: &'static str = "size";

    fn compute(tree: &Tree, _: &mut Context<'_, Symbols>) -> usize {
        size(tree)
    }
}

/// An analysis of the module: how often each function is called.
struct CallCounts;

impl ModuleAnalysis<Symbols> for CallCounts {
    type Form = AnyForm;
    type Output = Vec<usize>;
    const NAME: &'static str = "call-counts";

    fn compute(module: &mut ModuleView<'_, Symbols, AnyForm>) -> Vec<usize> {
        let mut callees = Vec::new();
        module.indices().for_each(|index| module.references(index, &mut callees));
        let mut counts = vec![0; module.shared().names.len()];
        callees.into_iter().for_each(|callee| counts[callee] += 1);
        counts
    }
}

/// A pass with an option, which reads finished callees.
#[derive(Default)]
struct Inline {
    limit: usize,
}

impl Pass<Symbols> for Inline {
    type Form = Tree;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.limit = options.get("limit", 1)?;
        Ok(())
    }

    fn run(&mut self, tree: &mut Tree, cx: &mut Context<'_, Symbols>) -> PassResult {
        Ok(self.inline(tree, cx).into())
    }
}

impl Inline {
    fn inline(&self, tree: &mut Tree, cx: &Context<'_, Symbols>) -> bool {
        match *tree {
            Tree::Add(ref mut left, ref mut right) => self.inline(left, cx) | self.inline(right, cx),
            Tree::Call(callee) => {
                let (Some(body), Some(&size)) = (cx.callee::<Tree>(callee), cx.callee_analysis::<Size>(callee)) else {
                    return false;
                };
                if size > self.limit && cx.module_analysis::<CallCounts>()[callee] > 1 {
                    cx.remark(Remark::Missed, format_args!("{} has {size} nodes", cx.shared().names[callee]));
                    return false;
                }
                cx.count("calls", 1);
                *tree = body.clone();
                true
            }
            _ => false,
        }
    }
}

/// A module pass as a plain function.
fn prune(module: &mut ModuleContext<'_, Symbols, AnyForm>) -> PassResult {
    let counts = module.module_analysis::<CallCounts>();
    let unused = (1..counts.len()).filter(|&index| counts[index] == 0);
    Ok(if unused.filter(|&index| module.remove(index)).count() > 0 { Changed::Yes } else { Changed::Nothing })
}

fn fold(tree: &mut Tree) -> bool {
    let Tree::Add(left, right) = tree else { return false };
    let changed = fold(left) | fold(right);
    let (Tree::Number(left), Tree::Number(right)) = (&**left, &**right) else { return changed };
    *tree = Tree::Number(left.wrapping_add(*right));
    true
}

fn generate(tree: &Tree, symbols: &Symbols) -> Vec<String> {
    match tree {
        Tree::Number(number) => vec![format!("push {number}")],
        Tree::Input => vec!["read".to_owned()],
        Tree::Call(callee) => vec![format!("call {}", symbols.names[*callee])],
        Tree::Add(left, right) => [generate(left, symbols), generate(right, symbols), vec!["add".to_owned()]].concat(),
    }
}

fn size(tree: &Tree) -> usize {
    if let Tree::Add(left, right) = tree { 1 + size(left) + size(right) } else { 1 }
}

fn calls(tree: &Tree, out: &mut Vec<usize>) {
    match tree {
        Tree::Call(callee) => out.push(*callee),
        Tree::Add(left, right) => [left, right].into_iter().for_each(|tree| calls(tree, out)),
        _ => {}
    }
}
