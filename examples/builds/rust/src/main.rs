// Counts made-up words in a hash table, and looks others up. Usage: words [THOUSANDS]
use words::{Table, Text};

fn learn(text: &mut Text, table: &mut Table) -> i64 {
    table.count(&text.word(3), 1)
}

fn recall(text: &mut Text, table: &mut Table) -> i64 {
    table.count(&text.word(6), 0)
}

fn main() {
    let thousands: u64 = std::env::args().nth(1).map_or(20000, |given| given.parse().expect("a number"));
    let (mut text, mut table, mut sum) = (Text { seed: 1 }, Table::new(), 0);
    for _ in 0..1000 * thousands {
        sum += learn(&mut text, &mut table);
        sum -= recall(&mut text, &mut table);
    }
    println!("{sum}");
}
