//! Random histories of offers, truncations, kills and power cuts, against a list of what arrived when.

use ottla_storage::FlushDepth;

use super::*;

#[test]
fn a_record_is_dropped_only_for_an_original_in_the_log_and_always_for_one_in_the_window() {
    (0..40).for_each(play);
}

fn play(seed: u64) {
    let (mut rng, mut replica) =
        (fastrand::Rng::with_seed(seed), Replica::on(Node::on(formatted_disk(seed), small())));
    // By offset.
    let mut arrivals: Vec<(String, Timestamp)> = Vec::new();
    for _ in 0..150 {
        match rng.u8(..20) {
            0 => {
                replica.node.log.truncate_to(Offset(arrivals.len() as i64 * rng.i64(5..10) / 10)).unwrap();
                replica.epoch.0 += 1;
            }
            1 => replica.restart(),
            2 => {
                replica.node.disk.power_cut();
                replica.start();
            }
            3 => replica.node.flush(if rng.bool() { FlushDepth::Records } else { FlushDepth::Everything }),
            4..=8 => replica.wait(WINDOW.mul_f64(rng.f64().powi(3))),
            _ => offer_some(&mut rng, &mut replica, &mut arrivals, seed),
        }
        arrivals.truncate(replica.node.log.end_offset().0 as usize);
    }
}

fn offer_some(
    rng: &mut fastrand::Rng,
    replica: &mut Replica,
    arrivals: &mut Vec<(String, Timestamp)>,
    seed: u64,
) {
    let ids: Vec<_> = (0..rng.u8(1..6)).map(|_| rng.u8(..60).to_string()).collect();
    let outcome = replica.offer(&batch_of(&ids.join(" "))).unwrap();
    let stored = replica.ids_from(Offset(arrivals.len() as i64));
    let originals = &arrivals[..outcome.awaited_end.0 as usize];
    for id in &ids {
        let is_recent = arrivals.iter().any(|(other, at)| other == id && replica.now.since(*at) <= WINDOW);
        match stored.iter().filter(|other| *other == id).count() {
            0 => assert!(originals.iter().any(|(other, _)| other == id), "seed {seed}: {id} is lost"),
            count => assert!(count == 1 && !is_recent, "seed {seed}: {id} is there twice"),
        }
    }
    arrivals.extend(stored.into_iter().map(|id| (id, replica.now)));
}
