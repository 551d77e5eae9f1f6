//! A web server's log: parsed and searched with `regex`, then written and read as JSON with `serde_json`.
//! The argument is the percentage of the work to do.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FOLDERS: [&str; 8] = ["api", "static", "users", "orders", "search", "admin", "café", "v2"];
const AGENTS: [&str; 4] = ["Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0", "curl/8.5.0", "Spider/2.1", "Wget/1.21.4"];
const LINE: &str = r#"^(\d+)\.(\d+)\.(\d+)\.(\d+) (\S+) \[([\d-]+)T[\d:]+\] "([A-Z]+) ([^ ?]+)(?:\?(\S+))?" (\d{3}) ([\d.]+) "([^"]*)"$"#;
const SEARCHES: [&str; 6] = [
    "Firefox",
    "admin|orders|Spider|DELETE|Wget",
    r"[a-z0-9]+@[a-z]+\.(?:com|org)",
    r"(?i)/CAFÉ/\w+",
    r#"" 5\d\d \d+\.\d+"#,
    r"(?m)^10\.\d{1,2}\..*curl",
];

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum Method {
    Get,
    Post,
    Delete,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Request {
    address: [u8; 4],
    user: Option<String>,
    day: String,
    method: Method,
    path: Vec<String>,
    query: BTreeMap<String, u32>,
    status: u16,
    seconds: f64,
    agent: String,
}

fn main() {
    let percent = std::env::args().nth(1).map_or(100, |percent| percent.parse().expect("a percentage"));
    let mut random = Rng::with_seed(1);
    for round in 0..usize::div_ceil(percent, 10) {
        let log = write_log(&mut random, 6000);
        let requests = parse(&log);
        println!("{round}: {} requests, {:016x} {:016x}", requests.len(), search(&log), through_json(&requests));
    }
}

fn write_log(random: &mut Rng, lines: usize) -> String {
    let mut log = String::new();
    for _ in 0..lines {
        let user = if random.bool() { format!("user{}@example.org", random.u16(..500)) } else { "-".to_owned() };
        let path: String = (0..random.u8(1..5)).flat_map(|_| ["/", FOLDERS[random.usize(..8)]]).collect();
        let query =
            if random.bool() { format!("?page={}&id={}", random.u8(..), random.u32(..)) } else { String::new() };
        let (day, hour, minute) = (random.u8(1..29), random.u8(..24), random.u8(..60));
        write!(log, "10.{}.{}.{} {user} ", random.u8(..), random.u8(..), random.u8(..)).unwrap();
        write!(log, "[2025-03-{day:02}T{hour:02}:{minute:02}] ").unwrap();
        write!(log, "\"{} {path}{query}\" ", ["GET", "GET", "POST", "DELETE"][random.usize(..4)]).unwrap();
        write!(log, "{} {:.3} ", [200, 200, 200, 304, 404, 503][random.usize(..6)], random.f64() * 3.0).unwrap();
        writeln!(log, "\"{}\"", AGENTS[random.usize(..4)]).unwrap();
    }
    log
}

fn parse(log: &str) -> Vec<Request> {
    let pattern = Regex::new(LINE).unwrap();
    let request = |line| {
        let parts = pattern.captures(line).expect("every line is a request");
        let pairs = parts.get(9).into_iter().flat_map(|query| query.as_str().split('&'));
        Request {
            address: [1, 2, 3, 4].map(|part| parts[part].parse().unwrap()),
            user: Some(parts[5].to_owned()).filter(|user| user != "-"),
            day: parts[6].to_owned(),
            method: serde_json::from_value(parts[7].into()).unwrap(),
            path: parts[8].split('/').skip(1).map(str::to_owned).collect(),
            query: pairs.filter_map(|it| it.split_once('=')).map(|(k, v)| (k.to_owned(), v.parse().unwrap())).collect(),
            status: parts[10].parse().unwrap(),
            seconds: parts[11].parse().unwrap(),
            agent: parts[12].to_owned(),
        }
    };
    log.lines().map(request).collect()
}

fn search(log: &str) -> u64 {
    let mut sum = DefaultHasher::new();
    for pattern in SEARCHES {
        Regex::new(pattern).unwrap().find_iter(log).for_each(|found| found.range().hash(&mut sum));
    }
    let set = RegexSet::new(SEARCHES).unwrap();
    log.lines().for_each(|line| set.matches(line).iter().sum::<usize>().hash(&mut sum));
    Regex::new(r"(?<name>user\d+)@[a-z.]+").unwrap().replace_all(log, "<$name>").hash(&mut sum);
    sum.finish()
}

fn through_json(requests: &[Request]) -> u64 {
    let mut sum = DefaultHasher::new();
    for text in [serde_json::to_string(requests).unwrap(), serde_json::to_string_pretty(requests).unwrap()] {
        assert!(serde_json::from_str::<Vec<Request>>(&text).unwrap() == requests);
        let tree: Value = serde_json::from_slice(text.as_bytes()).unwrap();
        let mut seconds = BTreeMap::<&str, f64>::new();
        for request in tree.as_array().unwrap() {
            *seconds.entry(request["day"].as_str().unwrap()).or_default() += request["seconds"].as_f64().unwrap();
        }
        (serde_json::to_vec(&seconds).unwrap(), tree.to_string()).hash(&mut sum);
    }
    sum.finish()
}
