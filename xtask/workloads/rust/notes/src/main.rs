//! A collection of Markdown notes: rendered with `pulldown-cmark`, indexed in hash tables, ranked by sorting, and
//! compressed with `miniz_oxide`. The argument is the percentage of the work to do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use pulldown_cmark::{Event, Options, Parser, Tag};

const NOTES: usize = 600;

/// For each word, the notes that have it and how often.
type Index = IndexMap<String, Vec<(usize, u32)>>;

fn main() {
    let percent = std::env::args().nth(1).map_or(100, |percent| percent.parse().expect("a percentage"));
    let mut random = Rng::with_seed(2);
    let words =
        Vec::from_iter((0..20_000).map(|_| String::from_iter((0..random.u8(2..11)).map(|_| random.lowercase()))));
    for round in 0..usize::div_ceil(percent, 10) {
        let notes = Vec::from_iter((0..NOTES).map(|_| write_note(&mut random, &words)));
        let index = index(&notes);
        let sums = [render(&notes), query(&index, &mut random, &words), phrases(&notes), distances(&notes)];
        println!("{round}: {} words, {:016x}", index.len(), sums.iter().format(" "));
    }
}

/// Early words are far more common, as in a language.
fn word<'w>(random: &mut Rng, words: &'w [String]) -> &'w str {
    let limit = words.len() >> random.u8(..12);
    &words[random.usize(..limit)]
}

fn write_note(random: &mut Rng, words: &[String]) -> String {
    let sentence = |random: &mut Rng| {
        let piece = |_| match (random.u8(..24), word(random, words)) {
            (0, word) => format!("*{word}*"),
            (1, word) => format!("**{word}**"),
            (2, word) => format!("`{word}<T>`"),
            (3, word) => format!("[{word}]({}.md)", random.usize(..NOTES)),
            (4, word) => format!("\"{word}\" &amp;"),
            (_, word) => word.to_owned(),
        };
        (0..9).map(piece).join(" ")
    };
    let block = |_| match (random.u8(..8), [(); 3].map(|()| sentence(random))) {
        (0, [a, ..]) => format!("## {a}\n"),
        (1, [a, b, c]) => format!("- {a}\n  1. {b}\n- [x] {c}\n"),
        (2, [a, b, _]) => format!("> {a}\n> > {b}\n"),
        (3, [a, b, c]) => format!("| {a} | n |\n|---|--:|\n| {b} | {c} |\n"),
        (4, [a, ..]) => format!("```text\n{a}\n```\n"),
        (_, [a, b, c]) => format!("{a}.\n{b}, {c}.\n"),
    };
    (0..10).map(block).join("\n")
}

fn events(note: &str) -> Parser<'_> {
    Parser::new_ext(note, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_SMART_PUNCTUATION)
}

fn checksum(value: impl Hash) -> u64 {
    let mut sum = DefaultHasher::new();
    value.hash(&mut sum);
    sum.finish()
}

fn render(notes: &[String]) -> u64 {
    let mut html = String::new();
    notes.iter().for_each(|note| pulldown_cmark::html::push_html(&mut html, events(note)));
    let start = &html.as_bytes()[..html.len() / 4];
    let packed = miniz_oxide::deflate::compress_to_vec_zlib(start, 6);
    assert!(miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap() == start);
    checksum((html, packed))
}

fn index(notes: &[String]) -> Index {
    let mut index = Index::new();
    for (number, note) in notes.iter().enumerate() {
        let mut counts = HashMap::<String, u32>::new();
        for event in events(note) {
            let (Event::Text(text) | Event::Code(text)) = event else { continue };
            for word in text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()) {
                *counts.entry_ref(word).or_default() += 1;
            }
        }
        counts.into_iter().for_each(|(word, count)| index.entry(word).or_default().push((number, count)));
    }
    index.sort_keys();
    index
}

fn query(index: &Index, random: &mut Rng, words: &[String]) -> u64 {
    let best = |_| {
        let mut scores = HashMap::<usize, f64>::new();
        for postings in (0..3).filter_map(|_| index.get(word(random, words))) {
            let rarity = (NOTES as f64 / postings.len() as f64).sqrt();
            postings.iter().for_each(|&(note, count)| *scores.entry(note).or_default() += f64::from(count) * rarity);
        }
        let ranked = scores.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        ranked.take(10).map(|(note, _)| note).collect_vec()
    };
    checksum((0..400).map(best).collect_vec())
}

/// The commonest pairs of words.
fn phrases(notes: &[String]) -> u64 {
    let mut counts = HashMap::<(&str, &str), u32>::new();
    for pair in notes.iter().flat_map(|note| note.split_whitespace().tuple_windows()) {
        *counts.entry(pair).or_default() += 1;
    }
    let mut ranked = counts.into_iter().filter(|&(_, count)| count > 1).collect_vec();
    ranked.sort_unstable_by_key(|&(pair, count)| (Reverse(count), pair));
    checksum(ranked)
}

/// The shortest paths along links, where a link costs its offset in its note.
fn distances(notes: &[String]) -> u64 {
    let link = |(event, place): (Event, std::ops::Range<usize>)| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some((dest_url.strip_suffix(".md")?.parse().ok()?, place.start)),
        _ => None,
    };
    let links = |note| events(note).into_offset_iter().filter_map(link).collect::<BTreeMap<usize, usize>>();
    let links = notes.iter().map(|note| links(note)).collect_vec();
    let total_from = |start| {
        let (mut queue, mut seen, mut total) = (BinaryHeap::from([Reverse((0, start))]), HashSet::<usize>::new(), 0);
        while let Some(Reverse((distance, note))) = queue.pop() {
            if seen.insert(note) {
                total += distance;
                queue.extend(links[note].iter().map(|(&next, &cost)| Reverse((distance + cost, next))));
            }
        }
        total
    };
    checksum((0..20).map(total_from).collect_vec())
}
