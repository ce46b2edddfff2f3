//! Go's spellings of durations and times. All values are nanoseconds.

use chrono::NaiveDate;

pub const MICROSECOND: i64 = 1_000;
pub const MILLISECOND: i64 = 1_000 * MICROSECOND;
pub const SECOND: i64 = 1_000 * MILLISECOND;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// With the years below, this keeps every sum of times far from overflow.
const LONGEST: i64 = 3650 * DAY;
const YEARS: std::ops::Range<i64> = 1971..2200;

/// `1h2m3.5s`, `-893ms`, `12.5µs`.
pub fn duration(text: &[u8]) -> Option<i64> {
    let (sign, mut rest) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let mut total = 0_i64;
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
            b"ns" => 1,
            // The micro sign, in whatever shape a change of encoding left it.
            [b'u' | b'?' | 0x80.., .., b's'] => MICROSECOND,
            _ => return None,
        };
        let part = if unit >= SECOND {
            billionths(fraction) * (unit / SECOND)
        } else {
            billionths(fraction) * unit / SECOND
        };
        total = number(whole)?.checked_mul(unit)?.checked_add(total)?.checked_add(part)?;
        if after.is_empty() {
            return (total <= LONGEST).then_some(sign * total);
        }
        rest = after;
    }
}

/// `15:04:05`, with any fraction, as the time since midnight.
pub fn clock(text: &[u8]) -> Option<i64> {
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
    (hours < 24 && minutes < 60 && seconds <= 60)
        .then_some(hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction)
}

/// `02-Jan-2006 15:04:05.000`, read as if it were UTC.
pub fn header_time(text: &[u8]) -> Option<i64> {
    const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
    let ([d0, d1, b'-', m0, m1, m2, b'-', year @ .., b' '], time) =
        text.split_first_chunk::<12>()?
    else {
        return None;
    };
    let month = MONTHS.chunks(3).position(|name| name == [*m0, *m1, *m2])?;
    Some(midnight(number(year)?, month as i64 + 1, number(&[*d0, *d1])?)? + clock(time)?)
}

/// `2006-01-02 15:04:05.999 -0700 MST m=+1.5`: the local time read as if it were UTC, and its offset.
pub fn zoned_time(text: &[u8]) -> Option<(i64, i64)> {
    let mut words = text.split(|&b| b == b' ');
    Some((date(words.next()?)? + clock(words.next()?)?, offset(words.next()?)?))
}

/// `2006-01-02`.
pub fn date(text: &[u8]) -> Option<i64> {
    let [year @ .., b'-', m0, m1, b'-', d0, d1] = text else {
        return None;
    };
    midnight(number(year)?, number(&[*m0, *m1])?, number(&[*d0, *d1])?)
}

/// `Z`, `UTC`, `+0530` or `+05:30`.
pub fn offset(text: &[u8]) -> Option<i64> {
    match text {
        b"Z" | b"UTC" => Some(0),
        [sign @ (b'+' | b'-'), h0, h1, m0, m1] | [sign @ (b'+' | b'-'), h0, h1, b':', m0, m1] => {
            let size = number(&[*h0, *h1])? * HOUR + number(&[*m0, *m1])? * MINUTE;
            (size < DAY).then_some(if *sign == b'-' { -size } else { size })
        }
        _ => None,
    }
}

pub fn number(digits: &[u8]) -> Option<i64> {
    let next = |number: i64, digit: &u8| {
        digit.is_ascii_digit().then(|| number * 10 + i64::from(digit - b'0'))
    };
    (1..=18).contains(&digits.len()).then(|| digits.iter().try_fold(0, next))?
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count())
}

fn billionths(digits: &[u8]) -> i64 {
    let digits = &digits[..digits.len().min(9)];
    number(digits).map_or(0, |value| value * 10_i64.pow(9 - digits.len() as u32))
}

fn midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(
        YEARS.contains(&year).then_some(year as i32)?,
        month as u32,
        day as u32,
    )?;
    Some(i64::from(date.to_epoch_days()) * DAY)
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
            ("-893ms", -893 * MILLISECOND),
            ("532.604634ms", 532_604_634),
            ("1m0.0012s", 60_001_200_000),
            ("1h2m3.000000001s", 3_723_000_000_001),
        ] {
            assert_eq!(duration(text.as_bytes()), Some(nanoseconds), "{text}");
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
    fn both_header_times_agree() {
        let local = header_time(b"12-May-2020 18:27:43.657").unwrap();
        assert_eq!(local, 1_589_308_063_657_000_000);
        assert_eq!(
            zoned_time(b"2020-05-12 18:27:43.657 +0200 CEST m=+2.1"),
            Some((local, 2 * HOUR))
        );
    }
}
