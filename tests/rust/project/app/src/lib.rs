unsafe extern "C" {
    /// ```
    /// assert_eq!(app::native_square(3), 9);
    /// ```
    ///
    /// ```should_panic
    /// util::sum(&[]);
    /// ```
    ///
    /// ```compile_fail
    /// app::native_square("3");
    /// ```
    pub safe fn native_square(x: i32) -> i32;
}
