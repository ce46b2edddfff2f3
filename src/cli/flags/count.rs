//! A flag that says how many rows to show.

pub fn how_many(text: &str) -> Result<usize, &'static str> {
    let number = text.parse().ok().filter(|&number| number > 0);
    (text == "all").then_some(usize::MAX).or(number).ok_or("write a number from 1, or all")
}
