//! The options that show what the passes do.

use std::collections::{BTreeSet, HashMap};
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
    let trace = sandbox.json("trace.json");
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
    let chosen = report(SUM, &["--remarks=inline", "--only", "sum"]);
    assert!(!chosen.is_empty() && chosen.lines().all(|line| line.starts_with("remark: @sum: inline")), "{chosen}");
    assert_eq!(report(SUM, &["--remarks=to-.*"]), "");
    assert_eq!(report(SUM, &["-j1", "--remarks=in|in.*e"]), report(SUM, &["-j1", "--remarks=inline"]));
    for (pattern, error) in [("inlin", "did you mean `inline`?"), ("(", "not a regular expression")] {
        assert!(
            Sandbox::new().rivus(&["build", SUM, &format!("--remarks={pattern}")]).exited(2).stderr.contains(error)
        );
    }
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
            Vec::from_iter(values.map(|rest| rest.split('"').nth(1).unwrap()).collect::<BTreeSet<_>>())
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

#[test]
fn one_run_is_printed_by_its_number() {
    let text =
        report(SUM, &["--passes", "sroa,sroa", "--print-before", "sroa:2", "--print-after", "all:1", "--only", "sum"]);
    assert_eq!(headings(&text), ["@sum after sroa (cfg)", "@sum before sroa (cfg)"]);
    assert!(!text.contains("slot0"), "{text}");
    Sandbox::new().rivus(&["build", SUM, "--print-after", "sroa:0"]).exited(2);
}

#[test]
fn a_print_is_widened_to_the_module() {
    let text = report(SUM, &["--print-module", "--print-after", "infer,prune", "--only", "sum"]);
    assert_eq!(headings(&text), ["@sum after infer (rvsdg)", "the module after prune (rvsdg)"]);
    let bodies = |print: &str| {
        print.lines().filter(|line| line.contains(" @") && !line.starts_with(' ') && line.ends_with('{')).count()
    };
    assert_eq!(Vec::from_iter(text.split("; *** ").skip(1).map(bodies)), [3, 2], "{text}");
}

#[test]
fn prints_go_into_a_folder_whatever_the_names() {
    let sandbox = Sandbox::new();
    let text = fs::read_to_string(SUM).unwrap().replace("@sum", r#"@"a/b""#);
    let args = ["build", "-", "--emit", "cfg", "--passes", "sroa,sroa", "--print-after", "sroa", "--only", "a/b"];
    assert_eq!(
        sandbox.rivus_reading(&[&args[..], &["--print-dir", "."]].concat(), text.as_bytes()).exited(0).stderr,
        ""
    );
    assert_eq!(sandbox.files(), ["a-b.001.after-sroa.txt", "a-b.002.after-sroa.txt"]);
    assert!(fs::read_to_string(sandbox.path(&sandbox.files()[0])).unwrap().contains("func @"));
}

#[test]
fn diffs_are_coloured_on_request_or_on_a_terminal() {
    let diffs = |colour| report(SUM, &["--passes", "sroa", "--print-changed", "--color", colour]);
    assert!(diffs("always").contains("\x1b[31m-    store slot0', i32 0\x1b[0m\n") && !diffs("auto").contains('\x1b'));
}

#[test]
fn a_command_runs_on_each_change() {
    let command = r#"echo "$2 $3"; grep -q slot0 "$1""#;
    assert_eq!(
        report(SUM, &["--passes", "sroa,sroa", "--emit", "cfg", "--only", "sum", "--exec-on-change", command]),
        "start sum\nsroa sum\nnote: after sroa on @sum, the command ended with exit status: 1\n"
    );
}

#[test]
fn remarks_are_written_as_records() {
    let records = |jobs| {
        let sandbox = Sandbox::new();
        let args = ["build", RAYTRACE, jobs, "--remarks=inline", "--remarks-file", "remarks.jsonl"];
        assert_eq!(sandbox.rivus(&args).exited(0).stderr, "");
        let text = sandbox.text("remarks.jsonl");
        Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let serial = records("-j1");
    assert!(serial.iter().all(|it| it["pass"] == "inline") && serial == records("-j4"));
    let dot = serial.iter().find(|it| it["kind"] == "passed" && it["message"] == "inlined `dot`").unwrap();
    assert!(dot["name"] == "inlined" && dot["arguments"]["callee"] == "dot");
    let line = dot["location"].as_u64().unwrap() as usize;
    assert!(fs::read_to_string(RAYTRACE).unwrap().lines().nth(line - 1).unwrap().contains("@dot("));
}

#[test]
fn a_trace_has_totals_for_the_events_that_it_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.rivus(&["build", SUM, "--trace", "trace.json", "--trace-min", "1000000000"]).exited(0);
    let trace = sandbox.json("trace.json");
    let events = || trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    assert!(events().all(|event| event["cat"] == "total"));
    assert!(events().any(|event| event["name"] == "Total infer" && event["args"]["count"] == 3));
}

#[test]
fn the_page_follows_an_instruction_down_to_machine_code() {
    let page = Sandbox::new().rivus(&["build", SUM, "--emit", "html", "--only", "sum"]).exited(0).stdout;
    let origin_of_subtraction = |column: &str| {
        let (_, listing) = column.split_once("<pre>").unwrap();
        let line = listing.split("data-origin=\"").skip(1).filter(|line| line.contains("sub")).last();
        line.map(|line| line.split('"').next().unwrap().to_owned())
    };
    let origins: Vec<_> = page.split("<section>").skip(1).map(origin_of_subtraction).collect();
    assert!(page.rsplit("<section>").next().unwrap().starts_with("<h2>emit"));
    assert!(origins[0].is_some() && origins.iter().all(|origin| *origin == origins[0]), "{origins:?}");
}

#[test]
fn a_build_stops_after_any_pass() {
    let after = |pass| Sandbox::new().rivus(&["build", SUM, "--passes", "sroa,hoist,sroa", "--stop-after", pass]);
    let emitted =
        |passes, kind| Sandbox::new().rivus(&["build", SUM, "--passes", passes, "--emit", kind]).exited(0).stdout;
    assert_eq!(after("sroa").exited(0).stdout, emitted("sroa", "cfg"));
    assert_eq!(after("sroa:2").exited(0).stdout, emitted("sroa,hoist,sroa", "rvsdg"));
    assert!(after("allocate").exited(0).stdout.contains("@sum:\nb0"));
    assert!(after("inline").exited(2).stderr.contains("`inline` is not in the schedule"));
}

#[test]
fn the_printer_runs_wherever_it_is_named() {
    let text = report(SUM, &["--passes", "print,hoist,print{label=hoisted}", "--only", "sum"]);
    assert_eq!(headings(&text), ["@sum at print (cfg)", "@sum at hoisted (rvsdg)"]);
}

#[test]
fn the_module_at_the_cut_of_a_bisection_is_saved() {
    let sandbox = Sandbox::new();
    let args = ["build", SUM, "--passes", "sroa,prune,inline", "--bisect", "3", "--bisect-save", "cut.riv"];
    assert_eq!(sandbox.rivus(&args).exited(0).stderr.matches("bisect: running").count(), 3);
    let expected = sandbox.rivus(&["build", SUM, "--passes", "sroa,rvsdg()", "--emit", "cfg"]).exited(0).stdout;
    assert_eq!(sandbox.text("cut.riv"), expected);
}

#[test]
fn each_run_is_dumped_as_json() {
    let sandbox = Sandbox::new();
    sandbox.rivus(&["build", SUM, "--passes", "sroa,sroa,prune", "--dump-json", "runs.json"]).exited(0);
    let dump = sandbox.json("runs.json");
    assert!(dump["version"] == 1 && dump["input"].as_array().unwrap().len() == 3);
    let runs = dump["runs"].as_array().unwrap();
    assert!(runs[0]["pass"] == "prune" && runs[0]["function"].is_null());
    let [first, second, .., last] = &Vec::from_iter(runs.iter().filter(|run| run["function"] == "sum"))[..] else {
        panic!("{dump}")
    };
    assert!(first["pass"] == "sroa" && first["nanoseconds"].as_u64() > Some(0) && first["counters"]["changed"] == 1);
    assert!(first["states"][0]["text"].as_str().unwrap().contains("func @sum"));
    assert!(second["counters"]["changed"] == 0 && second["states"][0].is_null());
    assert!(last["pass"] == "emit" && last["states"][0]["form"] == "code");
}
