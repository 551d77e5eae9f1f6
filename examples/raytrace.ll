; ModuleID = 'raytrace.c'
source_filename = "raytrace.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.Vector = type { double, double, double }
%struct.Sphere = type { %struct.Vector, double, double, double }
%struct.Ray = type { %struct.Vector, %struct.Vector }
%struct.Hit = type { double, %struct.Vector, double, double }

@main.ramp = internal constant [11 x i8] c" .:-=+*#%@\00", align 1
@stderr = external global ptr, align 8
@.str = private unnamed_addr constant [44 x i8] c"the number of columns must be from 4 to %d\0A\00", align 1
@.str.1 = private unnamed_addr constant [6 x i8] c"%.*s\0A\00", align 1
@eye = internal constant %struct.Vector { double 0.000000e+00, double 1.700000e+00, double 0.000000e+00 }, align 8
@lamp = internal constant %struct.Vector { double -6.000000e+00, double 8.000000e+00, double -1.000000e+00 }, align 8
@spheres = internal constant [3 x %struct.Sphere] [%struct.Sphere { %struct.Vector { double 0.000000e+00, double 1.300000e+00, double 6.500000e+00 }, double 1.300000e+00, double 1.000000e+00, double 3.500000e-01 }, %struct.Sphere { %struct.Vector { double -2.700000e+00, double 9.000000e-01, double 5.600000e+00 }, double 9.000000e-01, double 1.000000e+00, double 0.000000e+00 }, %struct.Sphere { %struct.Vector { double 2.400000e+00, double 0x3FE6666666666666, double 5.000000e+00 }, double 0x3FE6666666666666, double 1.000000e+00, double 1.000000e-01 }], align 16

; Function Attrs: nounwind uwtable
define dso_local i32 @main(i32 noundef %0, ptr noundef %1) #0 {
  %3 = alloca i32, align 4
  %4 = alloca i32, align 4
  %5 = alloca ptr, align 8
  %6 = alloca i32, align 4
  %7 = alloca i32, align 4
  %8 = alloca i32, align 4
  %9 = alloca [2000 x i8], align 16
  %10 = alloca i32, align 4
  store i32 0, ptr %3, align 4
  store i32 %0, ptr %4, align 4, !tbaa !4
  store ptr %1, ptr %5, align 8, !tbaa !8
  call void @llvm.lifetime.start.p0(ptr %6) #8
  %11 = load i32, ptr %4, align 4, !tbaa !4
  %12 = icmp sgt i32 %11, 1
  br i1 %12, label %13, label %18

13:                                               ; preds = %2
  %14 = load ptr, ptr %5, align 8, !tbaa !8
  %15 = getelementptr inbounds ptr, ptr %14, i64 1
  %16 = load ptr, ptr %15, align 8, !tbaa !12
  %17 = call i32 @atoi(ptr noundef %16) #9
  br label %19

18:                                               ; preds = %2
  br label %19

19:                                               ; preds = %18, %13
  %20 = phi i32 [ %17, %13 ], [ 100, %18 ]
  store i32 %20, ptr %6, align 4, !tbaa !4
  %21 = load i32, ptr %6, align 4, !tbaa !4
  %22 = icmp slt i32 %21, 4
  br i1 %22, label %26, label %23

23:                                               ; preds = %19
  %24 = load i32, ptr %6, align 4, !tbaa !4
  %25 = icmp sgt i32 %24, 2000
  br i1 %25, label %26, label %29

26:                                               ; preds = %23, %19
  %27 = load ptr, ptr @stderr, align 8, !tbaa !14
  %28 = call i32 (ptr, ptr, ...) @fprintf(ptr noundef %27, ptr noundef @.str, i32 noundef 2000) #8
  store i32 2, ptr %3, align 4
  store i32 1, ptr %7, align 4
  br label %67

29:                                               ; preds = %23
  call void @llvm.lifetime.start.p0(ptr %8) #8
  store i32 0, ptr %8, align 4, !tbaa !4
  br label %30

30:                                               ; preds = %63, %29
  %31 = load i32, ptr %8, align 4, !tbaa !4
  %32 = load i32, ptr %6, align 4, !tbaa !4
  %33 = sdiv i32 %32, 4
  %34 = icmp slt i32 %31, %33
  br i1 %34, label %36, label %35

35:                                               ; preds = %30
  store i32 2, ptr %7, align 4
  call void @llvm.lifetime.end.p0(ptr %8) #8
  br label %66

36:                                               ; preds = %30
  call void @llvm.lifetime.start.p0(ptr %9) #8
  call void @llvm.lifetime.start.p0(ptr %10) #8
  store i32 0, ptr %10, align 4, !tbaa !4
  br label %37

37:                                               ; preds = %56, %36
  %38 = load i32, ptr %10, align 4, !tbaa !4
  %39 = load i32, ptr %6, align 4, !tbaa !4
  %40 = icmp slt i32 %38, %39
  br i1 %40, label %42, label %41

41:                                               ; preds = %37
  store i32 5, ptr %7, align 4
  call void @llvm.lifetime.end.p0(ptr %10) #8
  br label %59

42:                                               ; preds = %37
  %43 = load i32, ptr %10, align 4, !tbaa !4
  %44 = load i32, ptr %8, align 4, !tbaa !4
  %45 = load i32, ptr %6, align 4, !tbaa !4
  %46 = call double @shade(i32 noundef %43, i32 noundef %44, i32 noundef %45)
  %47 = fmul double %46, 9.000000e+00
  %48 = fadd double %47, 5.000000e-01
  %49 = fptosi double %48 to i32
  %50 = sext i32 %49 to i64
  %51 = getelementptr inbounds [11 x i8], ptr @main.ramp, i64 0, i64 %50
  %52 = load i8, ptr %51, align 1, !tbaa !16
  %53 = load i32, ptr %10, align 4, !tbaa !4
  %54 = sext i32 %53 to i64
  %55 = getelementptr inbounds [2000 x i8], ptr %9, i64 0, i64 %54
  store i8 %52, ptr %55, align 1, !tbaa !16
  br label %56

56:                                               ; preds = %42
  %57 = load i32, ptr %10, align 4, !tbaa !4
  %58 = add nsw i32 %57, 1
  store i32 %58, ptr %10, align 4, !tbaa !4
  br label %37, !llvm.loop !17

59:                                               ; preds = %41
  %60 = load i32, ptr %6, align 4, !tbaa !4
  %61 = getelementptr inbounds [2000 x i8], ptr %9, i64 0, i64 0
  %62 = call i32 (ptr, ...) @printf(ptr noundef @.str.1, i32 noundef %60, ptr noundef %61)
  call void @llvm.lifetime.end.p0(ptr %9) #8
  br label %63

63:                                               ; preds = %59
  %64 = load i32, ptr %8, align 4, !tbaa !4
  %65 = add nsw i32 %64, 1
  store i32 %65, ptr %8, align 4, !tbaa !4
  br label %30, !llvm.loop !19

66:                                               ; preds = %35
  store i32 0, ptr %3, align 4
  store i32 1, ptr %7, align 4
  br label %67

67:                                               ; preds = %66, %26
  call void @llvm.lifetime.end.p0(ptr %6) #8
  %68 = load i32, ptr %3, align 4
  ret i32 %68
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: inlinehint nounwind willreturn memory(read) uwtable
define available_externally i32 @atoi(ptr noundef nonnull %0) #2 {
  %2 = alloca ptr, align 8
  store ptr %0, ptr %2, align 8, !tbaa !12
  %3 = load ptr, ptr %2, align 8, !tbaa !12
  %4 = call i64 @strtol(ptr noundef %3, ptr noundef null, i32 noundef 10) #8
  %5 = trunc i64 %4 to i32
  ret i32 %5
}

; Function Attrs: nounwind
declare i32 @fprintf(ptr noundef, ptr noundef, ...) #3

; Function Attrs: nounwind uwtable
define internal double @shade(i32 noundef %0, i32 noundef %1, i32 noundef %2) #0 {
  %4 = alloca i32, align 4
  %5 = alloca i32, align 4
  %6 = alloca i32, align 4
  %7 = alloca double, align 8
  %8 = alloca i32, align 4
  %9 = alloca double, align 8
  %10 = alloca double, align 8
  %11 = alloca %struct.Vector, align 8
  %12 = alloca %struct.Ray, align 8
  store i32 %0, ptr %4, align 4, !tbaa !4
  store i32 %1, ptr %5, align 4, !tbaa !4
  store i32 %2, ptr %6, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %7) #8
  store double 0.000000e+00, ptr %7, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %8) #8
  store i32 0, ptr %8, align 4, !tbaa !4
  br label %13

13:                                               ; preds = %53, %3
  %14 = load i32, ptr %8, align 4, !tbaa !4
  %15 = icmp slt i32 %14, 64
  br i1 %15, label %17, label %16

16:                                               ; preds = %13
  call void @llvm.lifetime.end.p0(ptr %8) #8
  br label %56

17:                                               ; preds = %13
  call void @llvm.lifetime.start.p0(ptr %9) #8
  %18 = load i32, ptr %4, align 4, !tbaa !4
  %19 = sitofp i32 %18 to double
  %20 = load i32, ptr %8, align 4, !tbaa !4
  %21 = srem i32 %20, 8
  %22 = sitofp i32 %21 to double
  %23 = fadd double %22, 5.000000e-01
  %24 = fdiv double %23, 8.000000e+00
  %25 = fadd double %19, %24
  store double %25, ptr %9, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %10) #8
  %26 = load i32, ptr %5, align 4, !tbaa !4
  %27 = sitofp i32 %26 to double
  %28 = load i32, ptr %8, align 4, !tbaa !4
  %29 = sdiv i32 %28, 8
  %30 = sitofp i32 %29 to double
  %31 = fadd double %30, 5.000000e-01
  %32 = fdiv double %31, 8.000000e+00
  %33 = fadd double %27, %32
  store double %33, ptr %10, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %11) #8
  %34 = getelementptr inbounds nuw %struct.Vector, ptr %11, i32 0, i32 0
  %35 = load double, ptr %9, align 8, !tbaa !20
  %36 = load i32, ptr %6, align 4, !tbaa !4
  %37 = sitofp i32 %36 to double
  %38 = fdiv double %35, %37
  %39 = fsub double %38, 5.000000e-01
  store double %39, ptr %34, align 8, !tbaa !22
  %40 = getelementptr inbounds nuw %struct.Vector, ptr %11, i32 0, i32 1
  %41 = load double, ptr %10, align 8, !tbaa !20
  %42 = fmul double 2.000000e+00, %41
  %43 = load i32, ptr %6, align 4, !tbaa !4
  %44 = sitofp i32 %43 to double
  %45 = fdiv double %42, %44
  %46 = fsub double 1.300000e-01, %45
  store double %46, ptr %40, align 8, !tbaa !24
  %47 = getelementptr inbounds nuw %struct.Vector, ptr %11, i32 0, i32 2
  store double 6.800000e-01, ptr %47, align 8, !tbaa !25
  %48 = getelementptr inbounds nuw %struct.Ray, ptr %12, i32 0, i32 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %48, ptr align 8 @eye, i64 24, i1 false), !tbaa.struct !26
  %49 = getelementptr inbounds nuw %struct.Ray, ptr %12, i32 0, i32 1
  call void @unit(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %49, ptr noundef byval(%struct.Vector) align 8 %11)
  %50 = call double @trace(ptr noundef byval(%struct.Ray) align 8 %12, i32 noundef 4)
  %51 = load double, ptr %7, align 8, !tbaa !20
  %52 = fadd double %51, %50
  store double %52, ptr %7, align 8, !tbaa !20
  call void @llvm.lifetime.end.p0(ptr %11) #8
  call void @llvm.lifetime.end.p0(ptr %10) #8
  call void @llvm.lifetime.end.p0(ptr %9) #8
  br label %53

53:                                               ; preds = %17
  %54 = load i32, ptr %8, align 4, !tbaa !4
  %55 = add nsw i32 %54, 1
  store i32 %55, ptr %8, align 4, !tbaa !4
  br label %13, !llvm.loop !27

56:                                               ; preds = %16
  %57 = load double, ptr %7, align 8, !tbaa !20
  %58 = fdiv double %57, 6.400000e+01
  call void @llvm.lifetime.end.p0(ptr %7) #8
  ret double %58
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

declare i32 @printf(ptr noundef, ...) #4

; Function Attrs: nounwind
declare i64 @strtol(ptr noundef, ptr noundef, i32 noundef) #3

; Function Attrs: nounwind uwtable
define internal double @trace(ptr noundef byval(%struct.Ray) align 8 %0, i32 noundef %1) #0 {
  %3 = alloca double, align 8
  %4 = alloca i32, align 4
  %5 = alloca %struct.Hit, align 8
  %6 = alloca i32, align 4
  %7 = alloca %struct.Vector, align 8
  %8 = alloca %struct.Vector, align 8
  %9 = alloca %struct.Vector, align 8
  %10 = alloca double, align 8
  %11 = alloca double, align 8
  %12 = alloca %struct.Hit, align 8
  %13 = alloca %struct.Ray, align 8
  %14 = alloca %struct.Vector, align 8
  %15 = alloca %struct.Vector, align 8
  %16 = alloca %struct.Ray, align 8
  store i32 %1, ptr %4, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %5) #8
  call void @first_hit(ptr dead_on_unwind writable sret(%struct.Hit) align 8 %5, ptr noundef byval(%struct.Ray) align 8 %0)
  %17 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 0
  %18 = load double, ptr %17, align 8, !tbaa !28
  %19 = fcmp oeq double %18, 0x7FF0000000000000
  br i1 %19, label %20, label %21

20:                                               ; preds = %2
  store double 0.000000e+00, ptr %3, align 8
  store i32 1, ptr %6, align 4
  br label %78

21:                                               ; preds = %2
  call void @llvm.lifetime.start.p0(ptr %7) #8
  %22 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 0
  %23 = load double, ptr %22, align 8, !tbaa !28
  call void @along(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %7, ptr noundef byval(%struct.Ray) align 8 %0, double noundef %23)
  call void @llvm.lifetime.start.p0(ptr %8) #8
  call void @subtract(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %9, ptr noundef byval(%struct.Vector) align 8 @lamp, ptr noundef byval(%struct.Vector) align 8 %7)
  call void @unit(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %8, ptr noundef byval(%struct.Vector) align 8 %9)
  call void @llvm.lifetime.start.p0(ptr %10) #8
  %24 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 1
  %25 = call double @dot(ptr noundef byval(%struct.Vector) align 8 %24, ptr noundef byval(%struct.Vector) align 8 %8)
  store double %25, ptr %10, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %11) #8
  store double 1.500000e-01, ptr %11, align 8, !tbaa !20
  %26 = load double, ptr %10, align 8, !tbaa !20
  %27 = fcmp ogt double %26, 0.000000e+00
  call void @llvm.lifetime.start.p0(ptr %12) #8
  br i1 %27, label %28, label %34

28:                                               ; preds = %21
  %29 = getelementptr inbounds nuw %struct.Ray, ptr %13, i32 0, i32 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %29, ptr align 8 %7, i64 24, i1 false), !tbaa.struct !26
  %30 = getelementptr inbounds nuw %struct.Ray, ptr %13, i32 0, i32 1
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %30, ptr align 8 %8, i64 24, i1 false), !tbaa.struct !26
  call void @first_hit(ptr dead_on_unwind writable sret(%struct.Hit) align 8 %12, ptr noundef byval(%struct.Ray) align 8 %13)
  %31 = getelementptr inbounds nuw %struct.Hit, ptr %12, i32 0, i32 0
  %32 = load double, ptr %31, align 8, !tbaa !28
  %33 = fcmp oeq double %32, 0x7FF0000000000000
  br label %34

34:                                               ; preds = %28, %21
  %35 = phi i1 [ false, %21 ], [ %33, %28 ]
  call void @llvm.lifetime.end.p0(ptr %12) #8
  br i1 %35, label %36, label %41

36:                                               ; preds = %34
  %37 = load double, ptr %10, align 8, !tbaa !20
  %38 = fmul double 8.500000e-01, %37
  %39 = load double, ptr %11, align 8, !tbaa !20
  %40 = fadd double %39, %38
  store double %40, ptr %11, align 8, !tbaa !20
  br label %41

41:                                               ; preds = %36, %34
  %42 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 2
  %43 = load double, ptr %42, align 8, !tbaa !30
  %44 = load double, ptr %11, align 8, !tbaa !20
  %45 = fmul double %44, %43
  store double %45, ptr %11, align 8, !tbaa !20
  %46 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 3
  %47 = load double, ptr %46, align 8, !tbaa !31
  %48 = fcmp oeq double %47, 0.000000e+00
  br i1 %48, label %52, label %49

49:                                               ; preds = %41
  %50 = load i32, ptr %4, align 4, !tbaa !4
  %51 = icmp eq i32 %50, 0
  br i1 %51, label %52, label %54

52:                                               ; preds = %49, %41
  %53 = load double, ptr %11, align 8, !tbaa !20
  store double %53, ptr %3, align 8
  store i32 1, ptr %6, align 4
  br label %77

54:                                               ; preds = %49
  call void @llvm.lifetime.start.p0(ptr %14) #8
  %55 = getelementptr inbounds nuw %struct.Ray, ptr %0, i32 0, i32 1
  %56 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 1
  %57 = getelementptr inbounds nuw %struct.Ray, ptr %0, i32 0, i32 1
  %58 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 1
  %59 = call double @dot(ptr noundef byval(%struct.Vector) align 8 %57, ptr noundef byval(%struct.Vector) align 8 %58)
  %60 = fmul double 2.000000e+00, %59
  call void @scale(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %15, ptr noundef byval(%struct.Vector) align 8 %56, double noundef %60)
  call void @subtract(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %14, ptr noundef byval(%struct.Vector) align 8 %55, ptr noundef byval(%struct.Vector) align 8 %15)
  %61 = load double, ptr %11, align 8, !tbaa !20
  %62 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 3
  %63 = load double, ptr %62, align 8, !tbaa !31
  %64 = fdiv double %63, 2.000000e+00
  %65 = fsub double 1.000000e+00, %64
  %66 = fmul double %61, %65
  %67 = getelementptr inbounds nuw %struct.Hit, ptr %5, i32 0, i32 3
  %68 = load double, ptr %67, align 8, !tbaa !31
  %69 = fdiv double %68, 2.000000e+00
  %70 = getelementptr inbounds nuw %struct.Ray, ptr %16, i32 0, i32 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %70, ptr align 8 %7, i64 24, i1 false), !tbaa.struct !26
  %71 = getelementptr inbounds nuw %struct.Ray, ptr %16, i32 0, i32 1
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %71, ptr align 8 %14, i64 24, i1 false), !tbaa.struct !26
  %72 = load i32, ptr %4, align 4, !tbaa !4
  %73 = sub nsw i32 %72, 1
  %74 = call double @trace(ptr noundef byval(%struct.Ray) align 8 %16, i32 noundef %73)
  %75 = fmul double %69, %74
  %76 = fadd double %66, %75
  store double %76, ptr %3, align 8
  store i32 1, ptr %6, align 4
  call void @llvm.lifetime.end.p0(ptr %14) #8
  br label %77

77:                                               ; preds = %54, %52
  call void @llvm.lifetime.end.p0(ptr %11) #8
  call void @llvm.lifetime.end.p0(ptr %10) #8
  call void @llvm.lifetime.end.p0(ptr %8) #8
  call void @llvm.lifetime.end.p0(ptr %7) #8
  br label %78

78:                                               ; preds = %77, %20
  call void @llvm.lifetime.end.p0(ptr %5) #8
  %79 = load double, ptr %3, align 8
  ret double %79
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #5

; Function Attrs: nounwind uwtable
define internal void @unit(ptr dead_on_unwind noalias writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1) #0 {
  %3 = call double @dot(ptr noundef byval(%struct.Vector) align 8 %1, ptr noundef byval(%struct.Vector) align 8 %1)
  %4 = call double @sqrt(double noundef %3) #8, !tbaa !4
  %5 = fdiv double 1.000000e+00, %4
  call void @scale(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1, double noundef %5)
  ret void
}

; Function Attrs: nounwind uwtable
define internal void @first_hit(ptr dead_on_unwind noalias writable sret(%struct.Hit) align 8 %0, ptr noundef byval(%struct.Ray) align 8 %1) #0 {
  %3 = alloca double, align 8
  %4 = alloca %struct.Vector, align 8
  %5 = alloca i32, align 4
  %6 = alloca %struct.Hit, align 8
  %7 = alloca i64, align 8
  %8 = alloca i32, align 4
  %9 = alloca ptr, align 8
  %10 = alloca %struct.Vector, align 8
  %11 = alloca double, align 8
  %12 = alloca double, align 8
  %13 = alloca double, align 8
  %14 = alloca %struct.Vector, align 8
  %15 = alloca %struct.Vector, align 8
  %16 = alloca %struct.Vector, align 8
  %17 = alloca %struct.Hit, align 8
  call void @llvm.memset.p0.i64(ptr align 8 %0, i8 0, i64 48, i1 false)
  %18 = getelementptr inbounds %struct.Hit, ptr %0, i32 0, i32 0
  store double 0x7FF0000000000000, ptr %18, align 8
  %19 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 1
  %20 = getelementptr inbounds nuw %struct.Vector, ptr %19, i32 0, i32 1
  %21 = load double, ptr %20, align 8, !tbaa !32
  %22 = fcmp olt double %21, 0.000000e+00
  br i1 %22, label %23, label %69

23:                                               ; preds = %2
  call void @llvm.lifetime.start.p0(ptr %3) #8
  %24 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 0
  %25 = getelementptr inbounds nuw %struct.Vector, ptr %24, i32 0, i32 1
  %26 = load double, ptr %25, align 8, !tbaa !34
  %27 = fneg double %26
  %28 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 1
  %29 = getelementptr inbounds nuw %struct.Vector, ptr %28, i32 0, i32 1
  %30 = load double, ptr %29, align 8, !tbaa !32
  %31 = fdiv double %27, %30
  store double %31, ptr %3, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %4) #8
  %32 = load double, ptr %3, align 8, !tbaa !20
  call void @along(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %4, ptr noundef byval(%struct.Ray) align 8 %1, double noundef %32)
  %33 = load double, ptr %3, align 8, !tbaa !20
  %34 = fcmp ogt double %33, 0x3EB0C6F7A0B5ED8D
  br i1 %34, label %35, label %68

35:                                               ; preds = %23
  %36 = getelementptr inbounds nuw %struct.Vector, ptr %4, i32 0, i32 0
  %37 = load double, ptr %36, align 8, !tbaa !22
  %38 = call double @llvm.fabs.f64(double %37)
  %39 = fcmp olt double %38, 6.000000e+00
  br i1 %39, label %40, label %68

40:                                               ; preds = %35
  %41 = getelementptr inbounds nuw %struct.Vector, ptr %4, i32 0, i32 2
  %42 = load double, ptr %41, align 8, !tbaa !25
  %43 = call double @llvm.fabs.f64(double %42)
  %44 = fcmp olt double %43, 9.000000e+00
  br i1 %44, label %45, label %68

45:                                               ; preds = %40
  call void @llvm.lifetime.start.p0(ptr %5) #8
  %46 = getelementptr inbounds nuw %struct.Vector, ptr %4, i32 0, i32 0
  %47 = load double, ptr %46, align 8, !tbaa !22
  %48 = call double @llvm.floor.f64(double %47)
  %49 = fptosi double %48 to i32
  %50 = getelementptr inbounds nuw %struct.Vector, ptr %4, i32 0, i32 2
  %51 = load double, ptr %50, align 8, !tbaa !25
  %52 = call double @llvm.floor.f64(double %51)
  %53 = fptosi double %52 to i32
  %54 = add nsw i32 %49, %53
  %55 = and i32 %54, 1
  store i32 %55, ptr %5, align 4, !tbaa !4
  %56 = getelementptr inbounds nuw %struct.Hit, ptr %6, i32 0, i32 0
  %57 = load double, ptr %3, align 8, !tbaa !20
  store double %57, ptr %56, align 8, !tbaa !28
  %58 = getelementptr inbounds nuw %struct.Hit, ptr %6, i32 0, i32 1
  %59 = getelementptr inbounds nuw %struct.Vector, ptr %58, i32 0, i32 0
  store double 0.000000e+00, ptr %59, align 8, !tbaa !22
  %60 = getelementptr inbounds nuw %struct.Vector, ptr %58, i32 0, i32 1
  store double 1.000000e+00, ptr %60, align 8, !tbaa !24
  %61 = getelementptr inbounds nuw %struct.Vector, ptr %58, i32 0, i32 2
  store double 0.000000e+00, ptr %61, align 8, !tbaa !25
  %62 = getelementptr inbounds nuw %struct.Hit, ptr %6, i32 0, i32 2
  %63 = load i32, ptr %5, align 4, !tbaa !4
  %64 = icmp ne i32 %63, 0
  %65 = zext i1 %64 to i64
  %66 = select i1 %64, double 5.500000e-01, double 1.500000e-01
  store double %66, ptr %62, align 8, !tbaa !30
  %67 = getelementptr inbounds nuw %struct.Hit, ptr %6, i32 0, i32 3
  store double 1.000000e-01, ptr %67, align 8, !tbaa !31
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %0, ptr align 8 %6, i64 48, i1 false), !tbaa.struct !35
  call void @llvm.lifetime.end.p0(ptr %5) #8
  br label %68

68:                                               ; preds = %45, %40, %35, %23
  call void @llvm.lifetime.end.p0(ptr %4) #8
  call void @llvm.lifetime.end.p0(ptr %3) #8
  br label %69

69:                                               ; preds = %68, %2
  call void @llvm.lifetime.start.p0(ptr %7) #8
  store i64 0, ptr %7, align 8, !tbaa !36
  br label %70

70:                                               ; preds = %129, %69
  %71 = load i64, ptr %7, align 8, !tbaa !36
  %72 = icmp ult i64 %71, 3
  br i1 %72, label %74, label %73

73:                                               ; preds = %70
  store i32 2, ptr %8, align 4
  call void @llvm.lifetime.end.p0(ptr %7) #8
  br label %132

74:                                               ; preds = %70
  call void @llvm.lifetime.start.p0(ptr %9) #8
  %75 = load i64, ptr %7, align 8, !tbaa !36
  %76 = getelementptr inbounds nuw [3 x %struct.Sphere], ptr @spheres, i64 0, i64 %75
  store ptr %76, ptr %9, align 8, !tbaa !38
  call void @llvm.lifetime.start.p0(ptr %10) #8
  %77 = load ptr, ptr %9, align 8, !tbaa !38
  %78 = getelementptr inbounds nuw %struct.Sphere, ptr %77, i32 0, i32 0
  %79 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 0
  call void @subtract(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %10, ptr noundef byval(%struct.Vector) align 8 %78, ptr noundef byval(%struct.Vector) align 8 %79)
  call void @llvm.lifetime.start.p0(ptr %11) #8
  %80 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 1
  %81 = call double @dot(ptr noundef byval(%struct.Vector) align 8 %10, ptr noundef byval(%struct.Vector) align 8 %80)
  store double %81, ptr %11, align 8, !tbaa !20
  call void @llvm.lifetime.start.p0(ptr %12) #8
  %82 = load double, ptr %11, align 8, !tbaa !20
  %83 = load double, ptr %11, align 8, !tbaa !20
  %84 = fmul double %82, %83
  %85 = call double @dot(ptr noundef byval(%struct.Vector) align 8 %10, ptr noundef byval(%struct.Vector) align 8 %10)
  %86 = fsub double %84, %85
  %87 = load ptr, ptr %9, align 8, !tbaa !38
  %88 = getelementptr inbounds nuw %struct.Sphere, ptr %87, i32 0, i32 1
  %89 = load double, ptr %88, align 8, !tbaa !39
  %90 = load ptr, ptr %9, align 8, !tbaa !38
  %91 = getelementptr inbounds nuw %struct.Sphere, ptr %90, i32 0, i32 1
  %92 = load double, ptr %91, align 8, !tbaa !39
  %93 = fmul double %89, %92
  %94 = fadd double %86, %93
  store double %94, ptr %12, align 8, !tbaa !20
  %95 = load double, ptr %12, align 8, !tbaa !20
  %96 = fcmp olt double %95, 0.000000e+00
  br i1 %96, label %97, label %98

97:                                               ; preds = %74
  store i32 4, ptr %8, align 4
  br label %126

98:                                               ; preds = %74
  call void @llvm.lifetime.start.p0(ptr %13) #8
  %99 = load double, ptr %11, align 8, !tbaa !20
  %100 = load double, ptr %12, align 8, !tbaa !20
  %101 = call double @sqrt(double noundef %100) #8, !tbaa !4
  %102 = fsub double %99, %101
  store double %102, ptr %13, align 8, !tbaa !20
  %103 = load double, ptr %13, align 8, !tbaa !20
  %104 = fcmp ogt double %103, 0x3EB0C6F7A0B5ED8D
  br i1 %104, label %105, label %125

105:                                              ; preds = %98
  %106 = load double, ptr %13, align 8, !tbaa !20
  %107 = getelementptr inbounds nuw %struct.Hit, ptr %0, i32 0, i32 0
  %108 = load double, ptr %107, align 8, !tbaa !28
  %109 = fcmp olt double %106, %108
  br i1 %109, label %110, label %125

110:                                              ; preds = %105
  call void @llvm.lifetime.start.p0(ptr %14) #8
  %111 = load double, ptr %13, align 8, !tbaa !20
  call void @along(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %16, ptr noundef byval(%struct.Ray) align 8 %1, double noundef %111)
  %112 = load ptr, ptr %9, align 8, !tbaa !38
  %113 = getelementptr inbounds nuw %struct.Sphere, ptr %112, i32 0, i32 0
  call void @subtract(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %15, ptr noundef byval(%struct.Vector) align 8 %16, ptr noundef byval(%struct.Vector) align 8 %113)
  call void @unit(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %14, ptr noundef byval(%struct.Vector) align 8 %15)
  %114 = getelementptr inbounds nuw %struct.Hit, ptr %17, i32 0, i32 0
  %115 = load double, ptr %13, align 8, !tbaa !20
  store double %115, ptr %114, align 8, !tbaa !28
  %116 = getelementptr inbounds nuw %struct.Hit, ptr %17, i32 0, i32 1
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %116, ptr align 8 %14, i64 24, i1 false), !tbaa.struct !26
  %117 = getelementptr inbounds nuw %struct.Hit, ptr %17, i32 0, i32 2
  %118 = load ptr, ptr %9, align 8, !tbaa !38
  %119 = getelementptr inbounds nuw %struct.Sphere, ptr %118, i32 0, i32 2
  %120 = load double, ptr %119, align 8, !tbaa !41
  store double %120, ptr %117, align 8, !tbaa !30
  %121 = getelementptr inbounds nuw %struct.Hit, ptr %17, i32 0, i32 3
  %122 = load ptr, ptr %9, align 8, !tbaa !38
  %123 = getelementptr inbounds nuw %struct.Sphere, ptr %122, i32 0, i32 3
  %124 = load double, ptr %123, align 8, !tbaa !42
  store double %124, ptr %121, align 8, !tbaa !31
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %0, ptr align 8 %17, i64 48, i1 false), !tbaa.struct !35
  call void @llvm.lifetime.end.p0(ptr %14) #8
  br label %125

125:                                              ; preds = %110, %105, %98
  call void @llvm.lifetime.end.p0(ptr %13) #8
  store i32 0, ptr %8, align 4
  br label %126

126:                                              ; preds = %125, %97
  call void @llvm.lifetime.end.p0(ptr %12) #8
  call void @llvm.lifetime.end.p0(ptr %11) #8
  call void @llvm.lifetime.end.p0(ptr %10) #8
  call void @llvm.lifetime.end.p0(ptr %9) #8
  %127 = load i32, ptr %8, align 4
  switch i32 %127, label %133 [
    i32 0, label %128
    i32 4, label %129
  ]

128:                                              ; preds = %126
  br label %129

129:                                              ; preds = %128, %126
  %130 = load i64, ptr %7, align 8, !tbaa !36
  %131 = add i64 %130, 1
  store i64 %131, ptr %7, align 8, !tbaa !36
  br label %70, !llvm.loop !43

132:                                              ; preds = %73
  ret void

133:                                              ; preds = %126
  unreachable
}

; Function Attrs: nounwind uwtable
define internal void @along(ptr dead_on_unwind noalias writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Ray) align 8 %1, double noundef %2) #0 {
  %4 = alloca double, align 8
  %5 = alloca %struct.Vector, align 8
  store double %2, ptr %4, align 8, !tbaa !20
  %6 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 0
  %7 = getelementptr inbounds nuw %struct.Ray, ptr %1, i32 0, i32 1
  %8 = load double, ptr %4, align 8, !tbaa !20
  call void @scale(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %5, ptr noundef byval(%struct.Vector) align 8 %7, double noundef %8)
  call void @add(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %6, ptr noundef byval(%struct.Vector) align 8 %5)
  ret void
}

; Function Attrs: nounwind uwtable
define internal void @subtract(ptr dead_on_unwind noalias writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1, ptr noundef byval(%struct.Vector) align 8 %2) #0 {
  %4 = alloca %struct.Vector, align 8
  call void @scale(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %4, ptr noundef byval(%struct.Vector) align 8 %2, double noundef -1.000000e+00)
  call void @add(ptr dead_on_unwind writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1, ptr noundef byval(%struct.Vector) align 8 %4)
  ret void
}

; Function Attrs: nounwind uwtable
define internal double @dot(ptr noundef byval(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1) #0 {
  %3 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 0
  %4 = load double, ptr %3, align 8, !tbaa !22
  %5 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 0
  %6 = load double, ptr %5, align 8, !tbaa !22
  %7 = fmul double %4, %6
  %8 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 1
  %9 = load double, ptr %8, align 8, !tbaa !24
  %10 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 1
  %11 = load double, ptr %10, align 8, !tbaa !24
  %12 = fmul double %9, %11
  %13 = fadd double %7, %12
  %14 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 2
  %15 = load double, ptr %14, align 8, !tbaa !25
  %16 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 2
  %17 = load double, ptr %16, align 8, !tbaa !25
  %18 = fmul double %15, %17
  %19 = fadd double %13, %18
  ret double %19
}

; Function Attrs: nounwind uwtable
define internal void @scale(ptr dead_on_unwind noalias writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1, double noundef %2) #0 {
  %4 = alloca double, align 8
  store double %2, ptr %4, align 8, !tbaa !20
  %5 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 0
  %6 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 0
  %7 = load double, ptr %6, align 8, !tbaa !22
  %8 = load double, ptr %4, align 8, !tbaa !20
  %9 = fmul double %7, %8
  store double %9, ptr %5, align 8, !tbaa !22
  %10 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 1
  %11 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 1
  %12 = load double, ptr %11, align 8, !tbaa !24
  %13 = load double, ptr %4, align 8, !tbaa !20
  %14 = fmul double %12, %13
  store double %14, ptr %10, align 8, !tbaa !24
  %15 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 2
  %16 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 2
  %17 = load double, ptr %16, align 8, !tbaa !25
  %18 = load double, ptr %4, align 8, !tbaa !20
  %19 = fmul double %17, %18
  store double %19, ptr %15, align 8, !tbaa !25
  ret void
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: write)
declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #6

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.fabs.f64(double) #7

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare double @llvm.floor.f64(double) #7

; Function Attrs: nounwind
declare double @sqrt(double noundef) #3

; Function Attrs: nounwind uwtable
define internal void @add(ptr dead_on_unwind noalias writable sret(%struct.Vector) align 8 %0, ptr noundef byval(%struct.Vector) align 8 %1, ptr noundef byval(%struct.Vector) align 8 %2) #0 {
  %4 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 0
  %5 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 0
  %6 = load double, ptr %5, align 8, !tbaa !22
  %7 = getelementptr inbounds nuw %struct.Vector, ptr %2, i32 0, i32 0
  %8 = load double, ptr %7, align 8, !tbaa !22
  %9 = fadd double %6, %8
  store double %9, ptr %4, align 8, !tbaa !22
  %10 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 1
  %11 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 1
  %12 = load double, ptr %11, align 8, !tbaa !24
  %13 = getelementptr inbounds nuw %struct.Vector, ptr %2, i32 0, i32 1
  %14 = load double, ptr %13, align 8, !tbaa !24
  %15 = fadd double %12, %14
  store double %15, ptr %10, align 8, !tbaa !24
  %16 = getelementptr inbounds nuw %struct.Vector, ptr %0, i32 0, i32 2
  %17 = getelementptr inbounds nuw %struct.Vector, ptr %1, i32 0, i32 2
  %18 = load double, ptr %17, align 8, !tbaa !25
  %19 = getelementptr inbounds nuw %struct.Vector, ptr %2, i32 0, i32 2
  %20 = load double, ptr %19, align 8, !tbaa !25
  %21 = fadd double %18, %20
  store double %21, ptr %16, align 8, !tbaa !25
  ret void
}

attributes #0 = { nounwind uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { inlinehint nounwind willreturn memory(read) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #3 = { nounwind "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #4 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #5 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #6 = { nocallback nofree nounwind willreturn memory(argmem: write) }
attributes #7 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #8 = { nounwind }
attributes #9 = { nounwind willreturn memory(read) }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"p2 omnipotent char", !10, i64 0}
!10 = !{!"any p2 pointer", !11, i64 0}
!11 = !{!"any pointer", !6, i64 0}
!12 = !{!13, !13, i64 0}
!13 = !{!"p1 omnipotent char", !11, i64 0}
!14 = !{!15, !15, i64 0}
!15 = !{!"p1 _ZTS8_IO_FILE", !11, i64 0}
!16 = !{!6, !6, i64 0}
!17 = distinct !{!17, !18}
!18 = !{!"llvm.loop.mustprogress"}
!19 = distinct !{!19, !18}
!20 = !{!21, !21, i64 0}
!21 = !{!"double", !6, i64 0}
!22 = !{!23, !21, i64 0}
!23 = !{!"", !21, i64 0, !21, i64 8, !21, i64 16}
!24 = !{!23, !21, i64 8}
!25 = !{!23, !21, i64 16}
!26 = !{i64 0, i64 8, !20, i64 8, i64 8, !20, i64 16, i64 8, !20}
!27 = distinct !{!27, !18}
!28 = !{!29, !21, i64 0}
!29 = !{!"", !21, i64 0, !23, i64 8, !21, i64 32, !21, i64 40}
!30 = !{!29, !21, i64 32}
!31 = !{!29, !21, i64 40}
!32 = !{!33, !21, i64 32}
!33 = !{!"", !23, i64 0, !23, i64 24}
!34 = !{!33, !21, i64 8}
!35 = !{i64 0, i64 8, !20, i64 8, i64 8, !20, i64 16, i64 8, !20, i64 24, i64 8, !20, i64 32, i64 8, !20, i64 40, i64 8, !20}
!36 = !{!37, !37, i64 0}
!37 = !{!"long", !6, i64 0}
!38 = !{!11, !11, i64 0}
!39 = !{!40, !21, i64 24}
!40 = !{!"", !23, i64 0, !21, i64 24, !21, i64 32, !21, i64 40}
!41 = !{!40, !21, i64 32}
!42 = !{!40, !21, i64 40}
!43 = distinct !{!43, !18}
