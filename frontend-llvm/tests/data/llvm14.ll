; The spellings of LLVM 14: typed pointers, old attributes, debug intrinsics, and an `i128` aligned to 8.
source_filename = "list.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%struct.node = type { %struct.node*, i64 (%struct.node*, ...)*, [2 x %struct.node]*, i128 }
%struct.FILE = type opaque

$shared = comdat any

@stdout = external global %struct.FILE*, align 8
@tail = linkonce_odr dso_local global %struct.node { %struct.node* null, i64 (%struct.node*, ...)* bitcast (i64 (i8*)* @shared to i64 (%struct.node*, ...)*), [2 x %struct.node]* null, i128 77 }, comdat($shared), align 8
@llvm.used = appending global [1 x i8*] [i8* bitcast (%struct.node* @tail to i8*)], section "llvm.metadata"

define linkonce_odr i64 @shared(i8* nocapture readonly %0) #0 comdat align 2 !dbg !3 {
  call void @llvm.dbg.value(metadata i8* %0, metadata !5, metadata !DIExpression(DW_OP_plus_uconst, 8)), !dbg !6
  call void @llvm.dbg.value(metadata <2 x i32> <i32 1, i32 2>, metadata !5, metadata !DIExpression()), !dbg !6
  %2 = getelementptr inbounds i8, i8* %0, i64 24, !dbg !6
  %3 = bitcast i8* %2 to i64*
  %4 = load i64, i64* %3, align 8
  ret i64 %4, !dbg !6
}

; = 117
define i64 @typed_pointers() {
  %1 = load i64 (%struct.node*, ...)*, i64 (%struct.node*, ...)** getelementptr inbounds (%struct.node, %struct.node* @tail, i64 0, i32 1), align 8
  %2 = bitcast i64 (%struct.node*, ...)* %1 to i64 (i8*)*
  %3 = tail call i64 %2(i8* noundef bitcast (%struct.node* @tail to i8*)) #0
  %4 = add i64 %3, ptrtoint (%struct.node* getelementptr (%struct.node, %struct.node* null, i32 1) to i64)
  %5 = select i1 icmp eq (%struct.node* @tail, %struct.node* null), i64 0, i64 %4
  ret i64 %5
}

declare void @llvm.dbg.value(metadata, metadata, metadata) #1

attributes #0 = { argmemonly mustprogress nounwind readonly uwtable willreturn "frame-pointer"="none" }
attributes #1 = { nofree nosync nounwind readnone speculatable willreturn }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, producer: "a \22compiler\22; !77", emissionKind: FullDebug)
!1 = !DIFile(filename: "list.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "shared", scope: !1, file: !1, line: 1, type: !4,
                            spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "p", arg: 1, scope: !3, file: !1, line: 1)
!6 = !DILocation(line: 2, column: 3, scope: !3)
