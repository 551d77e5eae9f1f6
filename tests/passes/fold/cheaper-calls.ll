; Squares and unformatted output take cheaper ways, unless a call is marked or its replacement is the module's own.
; passes: fold,clean
; emit: cfg
@character = private constant [3 x i8] c"%c\00"
@newline = private constant [2 x i8] c"\0A\00"
@text = private constant [5 x i8] c"text\00"
@percent = private constant [3 x i8] c"%%\00"

declare double @pow(double, double)
declare i32 @printf(ptr, ...)
declare i32 @fprintf(ptr, ptr, ...)

define double @cheaper(ptr %file, i32 %c, double %x) {
  %one = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @character, i32 %c)
  %line = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @newline)
  %four = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @text)
  %square = call double @pow(double %x, double 2.0)
  ret double %square
}

define double @kept(ptr %file, double %x) {
  %escaped = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @percent)
  %marked = call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @text) nobuiltin
  %cube = call double @pow(double %x, double 3.0)
  %square = call double @pow(double %cube, double 2.0) nobuiltin
  ret double %square
}

define i32 @putchar(i32 %c) {
  %one = call i32 (ptr, ...) @printf(ptr @character, i32 %c)
  ret i32 %one
}
; ---- expect ----
rivus cfg 1

data @character internal read_only = {"%c", zero 1}
data @newline internal read_only = {"\0a", zero 1}
data @text internal read_only = {"text", zero 1}
data @percent internal read_only = {"%%", zero 1}
func @pow(f64, f64) -> f64
func @printf(ptr, ...) -> i32
func @fprintf(ptr, ptr, ...) -> i32

func @cheaper(ptr, i32, f64) -> f64 {
b0(v0: ptr, v1: i32, v2: f64):
    v3: i32 = call (i32, ptr) -> i32 to runtimeaddr fputc(v1, v0) !14
    v4: i32 = call (i32, ptr) -> i32 to runtimeaddr fputc(10, v0) !15
    v5: i64 = call (ptr, i64, i64, ptr) -> i64 to runtimeaddr fwrite(@text, 4, 1, v0) !16
    v6: f64 = fmul v2, v2 !17
    return v6
}

func @kept(ptr, f64) -> f64 {
b0(v0: ptr, v1: f64):
    v2: i32 = call @fprintf(v0, @percent) !22
    v3: i32 = call no_inline @fprintf(v0, @text) !23
    v4: f64 = call @pow(v1, 3.0) !24
    v5: f64 = call no_inline @pow(v4, 2.0) !25
    return v5
}

func @putchar(i32) -> i32 {
b0(v0: i32):
    v1: i32 = call (ptr, i32, ...) -> i32 to @printf(@character, v0) !30
    return v1
}
