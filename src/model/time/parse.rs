//! Go's spellings of durations and times, read from bytes.

use wide::u8x16;

use super::{
    DAY, Duration, HOUR, Instant, LocalTime, MICROSECOND, MILLISECOND, MINUTE, NANOSECOND, SECOND,
    UtcOffset, Yearless,
};

const LONGEST: Duration = Duration::seconds(3650 * 86_400);

/// `1h2m3.5s`, `-893ms`, `12.5µs`.
pub fn duration(text: &[u8]) -> Option<Duration> {
    let (sign, mut rest) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let mut total = Duration::ZERO;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix(b".").map_or((&[][..], after), split_digits);
        let (unit, after) =
            after.split_at(after.iter().take_while(|b| !b.is_ascii_digit()).count());
        let unit = match unit {
            b"ms" => MILLISECOND,
            b"s" => SECOND,
            b"m" => MINUTE,
            b"h" => HOUR,
            b"ns" => NANOSECOND,
            // The micro sign, in whatever shape a change of encoding left it.
            [b'u' | b'?' | 0x80.., .., b's'] => MICROSECOND,
            _ => return None,
        };
        let part = if unit >= SECOND {
            unit / SECOND.nanos() * billionths(fraction)
        } else {
            unit * billionths(fraction) / SECOND.nanos()
        };
        total += unit * number(whole)? + part;
        if after.is_empty() {
            return (total <= LONGEST).then_some(total * sign);
        }
        rest = after;
    }
}

/// `15:04:05`, with any fraction, as the time since midnight.
#[inline(always)]
pub fn clock(text: &[u8]) -> Option<Duration> {
    <&[u8; 15]>::try_from(text).ok().and_then(clock_to_the_microsecond).or_else(|| any_clock(text))
}

/// klog and the audit log both write it so, in nearly every line. It is read with no branch.
#[inline(always)]
fn clock_to_the_microsecond(text: &[u8; 15]) -> Option<Duration> {
    const LEAST: [u8; 16] = *b"00:00:00.0000000";
    const MOST: [u8; 16] = *b"29:59:59.9999999";
    let padded = u8x16::from(std::array::from_fn(|at| *text.get(at).unwrap_or(&b'0')));
    let is_in_form = padded.max(LEAST.into()).min(MOST.into()) == padded;
    let two = |at: usize| i64::from(text[at] & 0xf) * 10 + i64::from(text[at + 1] & 0xf);
    let seconds = two(0) * 3600 + two(3) * 60 + two(6);
    let microseconds = seconds * 1_000_000 + two(9) * 10_000 + two(11) * 100 + two(13);
    (is_in_form && two(0) < 24).then(|| Duration::from_nanos(microseconds * 1000))
}

fn any_clock(text: &[u8]) -> Option<Duration> {
    let [h0, h1, b':', m0, m1, b':', s0, s1, rest @ ..] = text else {
        return None;
    };
    let (hours, minutes, seconds) =
        (number(&[*h0, *h1])?, number(&[*m0, *m1])?, number(&[*s0, *s1])?);
    let fraction = match rest {
        [] => 0,
        [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => billionths(digits),
        _ => return None,
    };
    let whole = Duration::seconds(hours * 3600 + minutes * 60 + seconds);
    (hours < 24 && minutes < 60 && seconds <= 60).then_some(whole + Duration::from_nanos(fraction))
}

/// `02-Jan-2006 15:04:05.000`.
pub fn header_time(text: &[u8]) -> Option<LocalTime> {
    let ([d0, d1, b'-', m0, m1, m2, b'-', year @ .., b' '], time) =
        text.split_first_chunk::<12>()?
    else {
        return None;
    };
    let month = month([*m0, *m1, *m2])?;
    Some(LocalTime::date(number(year)?, month.into(), number(&[*d0, *d1])?)? + clock(time)?)
}

/// `Jan  2 15:04:05` or `Jan 02 15:04:05` at the start of `text`.
pub fn leading_syslog_time(text: &[u8]) -> Option<Yearless> {
    let [m0, m1, m2, b' ', d0, d1, b' ', time @ ..] = text.first_chunk::<15>()? else {
        return None;
    };
    let day = number([*d0, *d1].trim_ascii_start())? as u8;
    Some(Yearless { month: month([*m0, *m1, *m2])?, day, time_of_day: clock(time)? })
}

fn month(name: [u8; 3]) -> Option<u8> {
    const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
    Some(MONTHS.chunks(3).position(|month| month == name)? as u8 + 1)
}

/// `2006-01-02 15:04:05.999 -0700 MST m=+1.5`.
pub fn zoned_time(text: &[u8]) -> Option<(LocalTime, UtcOffset)> {
    let mut words = text.split(|&b| b == b' ');
    Some((date(words.next()?)? + clock(words.next()?)?, offset(words.next()?)?))
}

/// `2006-01-02T15:04:05.999` at the start of `text`, with a blank or a `T`, and what follows it.
pub fn leading_local_time(text: &[u8]) -> Option<(LocalTime, &[u8])> {
    let (day, [b'T' | b' ', rest @ ..]) = text.split_at_checked(10)? else {
        return None;
    };
    let (time, rest) =
        rest.split_at(rest.iter().take_while(|b| matches!(b, b'0'..=b':' | b'.')).count());
    Some((date(day)? + clock(time)?, rest))
}

/// RFC 3339 at the start of `text`, or one of the looser spellings that also state their zone.
pub fn leading_instant(text: &[u8]) -> Option<Instant> {
    let (local, rest) = leading_local_time(text)?;
    let zone = rest.strip_prefix(b" ").unwrap_or(rest);
    let offset = [6, 5, 3, 1].into_iter().find_map(|length| offset(zone.get(..length)?))?;
    Some(local.in_zone(offset))
}

/// Whole seconds, milliseconds, microseconds or nanoseconds since the epoch, at the start of `text`.
pub fn leading_epoch(text: &[u8]) -> Option<Instant> {
    let (digits, _) = split_digits(text);
    let missing_zeros = match digits.len() {
        length @ (10 | 13 | 16 | 19) => 19 - length as u32,
        _ => return None,
    };
    let count: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
    count.checked_mul(10_i64.pow(missing_zeros)).map(Instant::from_unix_nanos)
}

/// `2006-01-02`.
pub fn date(text: &[u8]) -> Option<LocalTime> {
    let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = text else {
        return None;
    };
    LocalTime::date(number(&[*y0, *y1, *y2, *y3])?, number(&[*m0, *m1])?, number(&[*d0, *d1])?)
}

/// `Z`, `UTC`, `+0530` or `+05:30`.
pub fn offset(text: &[u8]) -> Option<UtcOffset> {
    match text {
        b"Z" | b"UTC" => Some(UtcOffset::UTC),
        [sign @ (b'+' | b'-'), h0, h1, m0, m1] | [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1] => {
            let size = HOUR * number(&[*h0, *h1])? + MINUTE * number(&[*m0, *m1])?;
            (size < DAY).then_some(UtcOffset::new(if *sign == b'-' { -size } else { size }))
        }
        _ => None,
    }
}

#[inline]
pub fn number(digits: &[u8]) -> Option<i64> {
    let next = |number: i64, digit: &u8| {
        digit.is_ascii_digit().then(|| number * 10 + i64::from(digit - b'0'))
    };
    (1..=18).contains(&digits.len()).then(|| digits.iter().try_fold(0, next))?
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count())
}

/// `digits` are known to be digits.
fn billionths(digits: &[u8]) -> i64 {
    let digit = |place| digits.get(place).map_or(0, |&digit: &u8| i64::from(digit - b'0'));
    (0..9).fold(0, |value, place| value * 10 + digit(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_exact() {
        for (text, nanoseconds) in [
            ("0s", 0),
            ("999ns", 999),
            ("12.5µs", 12_500),
            ("43.98Âµs", 43_980),
            ("-893ms", -893_000_000),
            ("532.604634ms", 532_604_634),
            ("1m0.0012s", 60_001_200_000),
            ("1h2m3.000000001s", 3_723_000_000_001),
        ] {
            assert_eq!(duration(text.as_bytes()).map(Duration::nanos), Some(nanoseconds), "{text}");
        }
    }

    #[test]
    fn nonsense_and_overflow_are_refused() {
        for text in ["", "-", "5", "ms", "1.5.5s", "1x", "99999999999h", "999999999999999999999ms"]
        {
            assert_eq!(duration(text.as_bytes()), None, "{text}");
        }
        assert_eq!(header_time(b"31-Feb-2024 10:00:00.000"), None);
        assert_eq!(header_time(b"01-Jan-9999 10:00:00.000"), None);
        assert_eq!(clock(b"24:00:00.000"), None);
    }

    #[test]
    fn all_spellings_of_one_time_agree() {
        let local = header_time(b"12-May-2020 18:27:43.657").unwrap();
        let summer = UtcOffset::new(HOUR * 2);
        assert_eq!(local.in_zone(UtcOffset::UTC).unix_nanos(), 1_589_308_063_657_000_000);
        assert_eq!(zoned_time(b"2020-05-12 18:27:43.657 +0200 CEST m=+2.1"), Some((local, summer)));
        assert_eq!(leading_instant(b"2020-05-12T16:27:43.657Z x"), Some(local.in_zone(summer)));
        assert_eq!(leading_epoch(b"1589300863657,"), Some(local.in_zone(summer)));
    }
}
