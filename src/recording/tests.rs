use super::*;
use crate::model::traffic::Traffic;

#[test]
fn cut_at_any_byte_it_opens_with_every_whole_record() {
    let whole = include_bytes!("../../tests/formats/recording-v1.jsonl");
    let file = tempfile::NamedTempFile::new().unwrap();
    let first_line = memchr::memchr(b'\n', whole).unwrap();
    for length in first_line..=whole.len() {
        std::fs::write(file.path(), &whole[..length]).unwrap();
        let recording = open(file.path(), None).unwrap();
        let lines = whole[..length].split(|byte| *byte == b'\n');
        let records =
            lines.filter_map(|line| serde_json::from_slice::<serde_json::Value>(line).ok());
        let requests = records.filter(|record| record["kind"] == "request").count();
        assert_eq!(recording.exchanges().count(), requests, "at {length}");
    }
}

#[test]
fn a_reader_follows_a_file_that_grows_by_any_amount() {
    let whole = include_bytes!("../../tests/formats/recording-v1.jsonl");
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let (first_line, rest) = whole.split_at(memchr::memchr(b'\n', whole).unwrap() + 1);
    std::io::Write::write_all(&mut file, first_line).unwrap();
    let mut follower = open(file.path(), None).unwrap();
    for piece in rest.chunks(7) {
        std::io::Write::write_all(&mut file, piece).unwrap();
        follower.refresh().unwrap();
    }
    let at_once = open(file.path(), None).unwrap();
    assert_eq!(follower.summaries(), at_once.summaries());
    assert_eq!(follower.resources(), at_once.resources());
}
