//! Holds that no partition has two owners in a consumer group.
//!
//! A member that was dropped goes on reading until it hears so, and a deposed coordinator may not know to tell it.
//! So a tenure counts against another only if its member is known to have stayed in the group.

use super::Verdict;
use super::durability::Pardon;
use crate::world::Time;

#[derive(Default)]
pub(crate) struct MemberFacts {
    pub lives: Vec<Life>,
    /// In the order in which they began.
    pub tenures: Vec<Tenure>,
}

/// One member id's time in the group.
pub(crate) struct Life {
    pub name: String,
    pub began: Time,
    pub last_epoch: i32,
}

/// From when a member was told that a partition is its own, until it stopped reading that.
pub(crate) struct Tenure {
    pub life: usize,
    pub partition: i32,
    pub epoch: i32,
    pub from: Time,
    pub until: Option<Time>,
}

pub(super) fn check(MemberFacts { lives, tenures }: &MemberFacts, pardon: Pardon) -> Verdict {
    let tenures: Vec<_> = tenures.iter().filter(|tenure| !pardon.covers(lives[tenure.life].began)).collect();
    for (place, first) in tenures.iter().enumerate() {
        let owner = &lives[first.life];
        let mut meanwhile =
            tenures[place + 1..].iter().take_while(|it| first.until.is_none_or(|until| it.from < until));
        let rival = meanwhile.find(|it| {
            it.partition == first.partition && (first.epoch..=owner.last_epoch).contains(&it.epoch)
        });
        if let Some(Tenure { life, partition, epoch, from, .. }) = rival {
            return Err(format!(
                "at {from} {} was given partition {partition} in epoch {epoch}, while {} had it since epoch {}",
                lives[*life].name, owner.name, first.epoch
            ));
        }
    }
    Ok(())
}

#[test]
fn a_second_owner_is_a_breach_unless_the_first_had_given_up_or_was_dropped() {
    let at = |seconds| Time::default() + std::time::Duration::from_secs(seconds);
    let judge = |first_until, first_last_epoch| {
        let life = |name: &str, last_epoch| Life { name: name.to_owned(), began: at(0), last_epoch };
        let tenures = vec![
            Tenure { life: 0, partition: 0, epoch: 2, from: at(1), until: Some(at(first_until)) },
            Tenure { life: 1, partition: 0, epoch: 3, from: at(5), until: None },
        ];
        check(&MemberFacts { lives: vec![life("a", first_last_epoch), life("b", 3)], tenures }, Pardon(None))
    };
    assert!(
        judge(6, 3)
            .unwrap_err()
            .ends_with("b was given partition 0 in epoch 3, while a had it since epoch 2")
    );
    assert_eq!((judge(4, 3), judge(6, 2)), (Ok(()), Ok(())));
}
