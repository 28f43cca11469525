//! Fills tables so that each bot meets each other about equally often. Results play no part, since a bot that met
//! stronger opponents than its rivals do would have a lower mean.

use super::bot_history::BotIndex;

/// What a meeting keeps of its weight with each later pairing of the bot. Old meetings fade so that a newcomer does not
/// fill the others' tables for long.
const FADING: f32 = 0.98;

/// After waiting for this many usual lengths of a pairing, a bot no longer waits for opponents that are busy.
const PATIENCE: f64 = 3.0;

/// For each bot, how often it has lately met each other. It is not in a snapshot, so a restart may forget some.
#[derive(Default)]
pub struct RecentMeetings(Vec<Vec<f32>>);

/// A bot that is present, and either has a seat free or will have when its pairing ends.
pub struct TableCandidate {
    /// `None` before its first pairing.
    pub bot: Option<BotIndex>,
    /// How long the bot has waited, in usual lengths of a pairing. `None` while it is playing or pausing.
    pub waited: Option<f64>,
}

impl RecentMeetings {
    pub fn add_table(&mut self, table: &[BotIndex]) {
        let size = table.iter().max().map_or(0, |last| last + 1);
        self.0.resize(size.max(self.0.len()), Vec::new());
        for &bot in table {
            let counts = &mut self.0[bot];
            counts.resize(size.max(counts.len()), 0.0);
            for count in counts.iter_mut() {
                *count *= FADING;
            }
            for &other in table {
                counts[other] += 1.0;
            }
        }
    }

    fn between(&self, first: &TableCandidate, second: &TableCandidate) -> f32 {
        let count = |bot: Option<BotIndex>, other: Option<BotIndex>| self.0.get(bot?)?.get(other?).copied();
        count(first.bot, second.bot).unwrap_or(0.0) + count(second.bot, first.bot).unwrap_or(0.0)
    }

    /// Returns the tables that can start now, as indices into `candidates`. The bot that has waited longest chooses
    /// first.
    ///
    /// The bots that have just left a table are often the only ones free. So a table is chosen among the busy bots too,
    /// and its members then wait for each other.
    pub fn fill_tables(&self, candidates: &[TableCandidate], size: usize) -> Vec<Vec<usize>> {
        let waited = |index: usize| candidates[index].waited;
        let mut queue: Vec<_> = (0..candidates.len()).collect();
        queue.sort_by(|&first, &second| waited(second).unwrap_or(-1.0).total_cmp(&waited(first).unwrap_or(-1.0)));

        let mut tables = Vec::new();
        while queue.len() >= size
            && let Some(longest_wait) = queue.first().and_then(|&first| waited(first))
        {
            let free = queue.partition_point(|&index| waited(index).is_some());
            let choice = if longest_wait > PATIENCE && free >= size { &queue[..free] } else { &queue[..] };
            let table = self.best_table(candidates, choice, size);
            queue.retain(|index| !table.contains(index));
            if table.iter().all(|&index| waited(index).is_some()) {
                tables.push(table);
            }
        }
        tables
    }

    /// Starts with the first of `choice`, and adds whoever has met those at the table least. Of equals, it
    /// takes the earliest.
    fn best_table(&self, candidates: &[TableCandidate], choice: &[usize], size: usize) -> Vec<usize> {
        let mut table = Vec::with_capacity(size);
        let mut others: Vec<_> = choice.iter().map(|&index| (index, 0.0_f32)).collect();
        while table.len() < size
            && let Some(best) = (0..others.len()).min_by(|&first, &second| others[first].1.total_cmp(&others[second].1))
        {
            let (chosen, _) = others.remove(best);
            table.push(chosen);
            for (other, meetings) in &mut others {
                *meetings += self.between(&candidates[chosen], &candidates[*other]);
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(waits: &[Option<f64>]) -> Vec<TableCandidate> {
        (0..).zip(waits).map(|(bot, &waited)| TableCandidate { bot: Some(bot), waited }).collect()
    }

    #[test]
    fn bots_that_have_just_met_wait_for_a_busy_one_but_not_for_ever() {
        let mut meetings = RecentMeetings::default();
        meetings.add_table(&[0, 1, 2]);
        let tables = |waited| meetings.fill_tables(&candidates(&[Some(waited), Some(0.0), Some(0.0), None]), 3);
        assert!(tables(1.0).is_empty());
        assert_eq!(tables(PATIENCE + 0.1), [[0, 1, 2]]);
        assert_eq!(meetings.fill_tables(&candidates(&[Some(0.0); 3]), 3), [[0, 1, 2]]);
    }

    #[test]
    fn too_few_bots_fill_no_table_and_a_table_of_one_waits_for_nobody() {
        let meetings = RecentMeetings::default();
        assert!(meetings.fill_tables(&candidates(&[Some(9.0); 2]), 3).is_empty());
        assert_eq!(meetings.fill_tables(&candidates(&[Some(0.0), None, Some(1.0)]), 1), [[2], [0]]);
    }
}
