# Makes the other files that the manual's commands name.
clang -O2 -Xclang -disable-llvm-passes -fPIE -S -emit-llvm main.c -o program.ll
clang --target=wasm32-wasi --sysroot=/usr --no-wasm-opt -O2 -Wl,--strip-debug main.c -o app.wasm
rivus build program.ll --emit cfg -o program.riv
cp program.ll a.ll
cp program.ll app.ll
cp main.c hello.c
cp main.c program.c

mkdir bin data spec
cp lib.wat spec/add.wast
echo '(assert_return (invoke "add" (i32.const 1) (i32.const 2)) (i32.const 3))' >>spec/add.wast
