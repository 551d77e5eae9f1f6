//! Writes LLVM IR as a front end does, with every variable in a stack slot.

use std::fmt::{Display, Write};

/// The text of a module so far. Every function takes an `i32`, which starts as its variable `x`, and returns one.
#[derive(Default)]
pub struct Writer {
    text: String,
    values: usize,
}

impl Writer {
    pub fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    /// Starts a function with the variables `x` and `sum`, and these others, all zero but `x`.
    pub fn function(&mut self, name: impl Display, variables: impl IntoIterator<Item = String>) {
        self.line(format_args!("define internal i32 @{name}(i32 %argument) {{\nentry:"));
        for variable in ["x".into(), "sum".into()].into_iter().chain(variables) {
            self.line(format_args!("  %{variable} = alloca i32"));
            self.set(variable, 0);
        }
        self.set("x", "%argument");
    }

    /// Ends a function by returning `sum`.
    pub fn end(&mut self) {
        let sum = self.get("sum");
        self.line(format_args!("  ret i32 {sum}\n}}"));
    }

    /// Adds an instruction, and returns the name of its value.
    pub fn value(&mut self, instruction: impl Display) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format_args!("  {name} = {instruction}"));
        name
    }

    pub fn get(&mut self, variable: impl Display) -> String {
        self.value(format_args!("load i32, ptr %{variable}"))
    }

    pub fn set(&mut self, variable: impl Display, value: impl Display) {
        self.line(format_args!("  store i32 {value}, ptr %{variable}"));
    }

    /// `variable = variable * 31 ^ value`, which no rule can merge with the next such step.
    pub fn mix(&mut self, variable: impl Display, value: impl Display) {
        let old = self.get(&variable);
        let scaled = self.value(format_args!("mul i32 {old}, 31"));
        let new = self.value(format_args!("xor i32 {scaled}, {value}"));
        self.set(variable, new);
    }

    /// A number that the compiler cannot know.
    pub fn input(&mut self) -> String {
        self.value("load volatile i32, ptr @input")
    }

    pub fn label(&mut self, label: impl Display) {
        self.line(format_args!("{label}:"));
    }

    pub fn jump(&mut self, label: impl Display) {
        self.line(format_args!("  br label %{label}"));
    }

    /// Goes to `then` if `left cond right`, and else to `otherwise`.
    pub fn branch(&mut self, (left, cond, right): (&str, &str, usize), then: impl Display, otherwise: impl Display) {
        let test = self.value(format_args!("icmp {cond} i32 {left}, {right}"));
        self.line(format_args!("  br i1 {test}, label %{then}, label %{otherwise}"));
    }

    /// Goes to `{prefix}{x}` if `x` is below `cases`, and else to `default`.
    pub fn switch(&mut self, prefix: &str, cases: usize, default: &str) {
        let x = self.get("x");
        self.line(format_args!("  switch i32 {x}, label %{default} ["));
        (0..cases).for_each(|case| self.line(format_args!("    i32 {case}, label %{prefix}{case}")));
        self.line("  ]");
    }

    /// Adds a `main` that prints what the function `work` returns.
    pub fn finish(mut self) -> String {
        self.line("@input = global i32 7\n@format = constant [4 x i8] c\"%d\\0A\\00\"\ndeclare i32 @printf(ptr, ...)");
        self.line("define i32 @main() {");
        let input = self.input();
        let result = self.value(format_args!("call i32 @work(i32 {input})"));
        self.value(format_args!("call i32 (ptr, ...) @printf(ptr @format, i32 {result})"));
        self.line("  ret i32 0\n}");
        self.text
    }
}
