const SLOTS: usize = 1 << 12;

pub type Word = [u8; 16];

pub struct Text {
    pub seed: u32,
}

impl Text {
    fn below(&mut self, limit: u32) -> usize {
        self.seed = self.seed.wrapping_mul(1664525).wrapping_add(1013904223);
        ((self.seed >> 8) % limit) as usize
    }

    /// Makes up a word of at most this many syllables.
    pub fn word(&mut self, syllables: usize) -> Word {
        let mut word = Word::default();
        for syllable in word.chunks_exact_mut(2).take(syllables) {
            syllable[0] = b"ktmn"[self.below(4)];
            syllable[1] = b"aio"[self.below(3)];
            if self.below(4) == 0 {
                break;
            }
        }
        word
    }
}

pub struct Table {
    slots: Vec<(Word, i64)>,
}

fn hash(word: &Word) -> usize {
    let letters = word.iter().take_while(|&&letter| letter != 0);
    letters.fold(0u32, |sum, &letter| sum.wrapping_add(letter.into()).wrapping_mul(2654435761)) as usize >> 16
}

impl Table {
    pub fn new() -> Table {
        Table { slots: vec![Default::default(); SLOTS] }
    }

    /// Adds `step` to the word's count, and returns the sum. A step of 0 only looks.
    pub fn count(&mut self, word: &Word, step: i64) -> i64 {
        let mut at = hash(word) % SLOTS;
        while self.slots[at].1 != 0 && self.slots[at].0 != *word {
            at = (at + 1) % SLOTS;
        }
        if step != 0 {
            self.slots[at] = (*word, self.slots[at].1 + step);
        }
        self.slots[at].1
    }
}
