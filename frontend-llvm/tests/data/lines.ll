; `lines.bc` is this after `llvm-as-22`.
source_filename = "lines"

define i32 @area(i32 %side) !dbg !10 {
  %square = mul i32 %side, %side, !dbg !21
  %more = add i32 %square, 1, !dbg !21
    #dbg_value(i32 %more, !30, !DIExpression(), !22)
  %other = xor i32 %more, %side
  ret i32 %other, !dbg !22
}

define i32 @plain(i32 %side) !dbg !15 {
  %result = call i32 @area(i32 %side), !dbg !DILocation(line: 21, scope: !15)
  ret i32 %result, !dbg !23
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}

!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, producer: "a, (b", emissionKind: FullDebug)
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "main.rs", directory: "/home/me")
!3 = !DIFile(filename: "caf\C3\A9.rs", directory: "/lib")
!4 = !DINamespace(name: "shapes", scope: null)
!5 = !DICompositeType(tag: DW_TAG_structure_type, name: "Square", scope: !4, file: !2, size: 32, elements: !{})
!6 = !DISubroutineType(types: !{})
!10 = distinct !DISubprogram(name: "area", linkageName: "_R4area", scope: !5, file: !2, line: 3, type: !6, scopeLine: 4, flags: DIFlagPrototyped | DIFlagArtificial, spFlags: DISPFlagDefinition, unit: !0)
!11 = distinct !DISubprogram(name: "times", scope: !4, file: !3, line: 8, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!12 = distinct !DILexicalBlock(scope: !10, file: !2, line: 5, column: 1)
!13 = !DILexicalBlockFile(scope: !12, file: !3, discriminator: 0)
!15 = distinct !DISubprogram(name: "plain", scope: !2, file: !2, line: 20, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!20 = distinct !DILocation(line: 5, column: 9, scope: !12)
!21 = !DILocation(line: 9, column: 2, scope: !11, inlinedAt: !20)
!22 = !DILocation(line: 40, column: 1, scope: !13)
!23 = !DILocation(line: 0, scope: !15)
!30 = !DILocalVariable(name: "more", scope: !12, file: !2, line: 5, type: !5)
