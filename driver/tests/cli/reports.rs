//! The options that show what the passes do.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;

use crate::support::*;

fn report(input: &str, args: &[&str]) -> String {
    Sandbox::new().rivus(&[&["build", input], args].concat()).exited(0).stderr
}

fn headings(report: &str) -> Vec<&str> {
    report.lines().filter_map(|line| line.strip_prefix("; *** ")?.strip_suffix(" ***")).collect()
}

#[test]
fn nothing_is_said_unless_asked() {
    assert_eq!(report(SUM, &[]), "");
}

#[test]
fn ir_is_printed_by_pass_and_function() {
    let text =
        report(SUM, &["--passes", "sroa,hoist", "--print-before", "sroa", "--print-after", "hoist", "--only", "sum"]);
    assert_eq!(headings(&text), ["@sum before sroa (cfg)", "@sum after hoist (rvsdg)"]);
    assert!(text.contains("load slot0") && text.contains("theta"));

    let text = report(SUM, &["--passes", "sroa,sroa", "--print-changed", "--only", "sum", "--emit", "cfg"]);
    assert_eq!(headings(&text), ["@sum at the start (cfg)", "@sum changed by sroa (cfg)"]);
    assert!(text.contains("\n-    store slot0', i32 0\n"), "{text}");
}

#[test]
fn threads_do_not_interleave() {
    let pieces = |jobs| {
        let mut pieces: Vec<_> =
            report(RAYTRACE, &["--print-after", "all", jobs]).split("; *** ").map(String::from).collect();
        pieces.sort();
        pieces
    };
    let serial = pieces("-j1");
    assert!(serial.len() > 100 && serial == pieces("-j4"));
}

#[test]
fn statistics_count_what_skips_the_rvsdg() {
    let counters = |args: &[&str]| -> HashMap<String, u64> {
        let counter =
            |line: &str| line.split_once(' ').map(|(name, value)| (name.into(), value.trim().parse().unwrap()));
        report(SUM, &[args, &["--stats"]].concat()).lines().map(|line| counter(line).unwrap()).collect()
    };
    let full = counters(&[]);
    assert_eq!((full["functions"], full["functions.kept"], full["rvsdg.skipped"], full["to-rvsdg.runs"]), (3, 2, 0, 3));
    assert!(full["inline.calls"] == 1 && full["memory.peak-kib"] > 0);
    let short = counters(&["--passes", "sroa,sroa"]);
    assert_eq!((short["rvsdg.skipped"], short["sroa.runs"]), (3, 6));
    assert_eq!(short["sroa.size-before"] - short["sroa.size-after"], 3);
}

#[test]
fn times_are_a_tree_and_a_list() {
    let text = report(SUM, &["--passes", "fold,sroa,fold", "--time-passes", "--emit", "cfg", "-j1"]);
    let (tree, list) = text.split_once("\n\n").unwrap();
    let rows = |table: &str, name: &str| table.lines().filter(|line| line.ends_with(name)).count();
    assert_eq!((rows(tree, "3    fold"), rows(list, "6  fold"), rows(tree, "1  read")), (2, 1, 1), "{text}");
    assert!(rows(tree, "      dominators") > 0, "{text}");
    let percent = |line: &str| line.split_whitespace().nth(1).unwrap().trim_end_matches('%').parse::<f64>().unwrap();
    assert!((list.lines().skip(1).map(percent).sum::<f64>() - 100.0).abs() < 1.0, "{text}");
}

#[test]
fn a_trace_is_json_whose_events_nest() {
    let sandbox = Sandbox::new();
    sandbox.rivus(&["build", RAYTRACE, "--trace", "trace.json", "-j3"]).exited(0);
    let trace: Value = serde_json::from_slice(&fs::read(sandbox.path("trace.json")).unwrap()).unwrap();
    let events: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert!(events.iter().any(|event| event["name"] == "inline" && event["args"]["function"] == "main"));

    let mut open = HashMap::<_, Vec<u64>>::new();
    for event in events {
        let nanos = |field: &str| (event[field].as_f64().unwrap() * 1000.0).round() as u64;
        let ends = open.entry(event["tid"].as_u64()).or_default();
        ends.retain(|&end| end > nanos("ts"));
        assert!(ends.last().is_none_or(|&end| nanos("ts") + nanos("dur") <= end), "{event}");
        ends.push(nanos("ts") + nanos("dur"));
    }
}

#[test]
fn remarks_say_what_was_inlined_and_why_not() {
    let text = report(SUM, &["--remarks"]);
    assert!(
        text.lines().any(|line| line.starts_with("remark: @sum: inline passed:") && line.contains("scale")),
        "{text}"
    );
    assert!(
        text.lines().any(|line| line.starts_with("remark: @main: inline missed:") && line.contains("sum")),
        "{text}"
    );
    assert!(
        report(SUM, &["--remarks=inline", "--only", "sum"])
            .lines()
            .all(|line| line.starts_with("remark: @sum: inline"))
    );
    assert_eq!(report(SUM, &["--remarks=to-cfg"]), "");
}

#[test]
fn the_log_is_filtered_by_pass_and_function() {
    let log = |filter: &str| {
        let mut sandbox = Sandbox::new();
        sandbox.environment.push(("RIVUS_LOG", filter.to_owned()));
        sandbox.rivus(&["build", SUM])
    };
    for (filter, passes, functions) in [
        ("if-convert@sum=debug", &["if-convert"][..], &["sum"][..]),
        ("[pass{name=sroa,function=main}]=debug", &["sroa"], &["main"]),
        ("sroa,hoist@main", &["hoist", "sroa"], &["main", "scale", "sum"]),
    ] {
        let text = log(filter).exited(0).stderr;
        let seen = |field: &str| {
            let values = text.lines().map(|line| line.split_once("pass{").unwrap().1.split(field).nth(1).unwrap());
            Vec::from_iter(
                values.map(|rest| rest.split('"').nth(1).unwrap()).collect::<std::collections::BTreeSet<_>>(),
            )
        };
        assert_eq!((&seen("name=")[..], &seen("function=")[..]), (passes, functions), "{text}");
        assert!(text.contains("changed="), "{text}");
    }
    assert!(log("sroa=loud").exited(2).stderr.starts_with("error: RIVUS_LOG: bad directive"));
}

#[test]
fn the_schedule_is_explained_and_the_passes_listed() {
    let text = report(SUM, &["--passes", "sroa,hoist", "--explain-schedule"]);
    assert!(text.lines().any(|line| line.contains("to-rvsdg") && line.ends_with("inserted for hoist")), "{text}");
    let full = report(SUM, &["--explain-schedule"]);
    let cfg = |passes| Sandbox::new().rivus(&["build", SUM, "--emit", "cfg", "--passes", passes]).exited(0).stdout;
    assert_eq!(cfg(full.rsplit('\'').nth(1).unwrap()), cfg("O2"));

    let listing = Sandbox::new().rivus(&["passes"]).exited(0).stdout;
    assert!(
        ["\n  hoist ", "\n  dominators ", "\n  O2 ", "threshold="].iter().all(|it| listing.contains(it)),
        "{listing}"
    );
    assert!(Sandbox::new().rivus(&["passes", "--dot"]).exited(0).stdout.contains("\"fold\" -> \"dominators\""));
}

#[test]
fn every_bisection_limit_gives_working_code() {
    let runs = report(SUM, &["--bisect", "-1"]).lines().filter(|line| line.starts_with("bisect: running")).count();
    assert!(runs > 20);
    for limit in 0..=runs {
        let log =
            Sandbox::new().rivus(&["run", SUM, "--verify-each", "--bisect", &limit.to_string()]).exited(26).stderr;
        assert_eq!(log.matches("bisect: running").count(), limit);
    }
}

#[test]
fn the_page_is_self_contained_and_names_stay_text() {
    let text = fs::read_to_string(SUM).unwrap().replace("@sum", r#"@"</pre><script>alert(1)</script>&""#);
    let page = Sandbox::new().rivus_reading(&["build", "-", "--emit", "html"], text.as_bytes()).exited(0).stdout;
    assert_eq!(page.matches("<script").count(), 1);
    assert!(page.contains("<option>&lt;/pre&gt;&lt;script&gt;alert(1)&lt;/script&gt;&amp;</option>"));
    assert!(!page.contains("http") && !page.contains("src=") && !page.contains("NaN"));
    for part in
        ["<h2>input <small>cfg", "<h2>inline <small>rvsdg, +", "<small>code", "class=\"theta\"", "<path class=\"back"]
    {
        assert!(page.contains(part), "{part}");
    }
}
