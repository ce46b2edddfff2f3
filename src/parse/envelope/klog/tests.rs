use super::*;

#[test]
fn a_header_is_a_level_a_day_and_a_time_to_the_microsecond() {
    let text =
        b"a.b X0102 10:00:00.000000 E0102 10:00:01.500000 7 a.go:1] said I0102 10:00:00.000 ";
    let [header] = Vec::from_iter(headers(text))[..] else { panic!("not one header") };
    assert_eq!((header.start, header.clock.whole_millis()), (26, 36_001_500));
    assert_eq!(header.message(text), b"said I0102 10:00:00.000");
}
