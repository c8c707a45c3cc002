use crate::fixture::Cluster;
#[test]
fn forms() {
    let mut cluster =
        Cluster::with_roles(&["broker,controller", "broker,controller", "controller", "broker"], &[]);
    for id in 1..=4 {
        eprintln!("{}", cluster[id].log());
    }
    cluster[1].kill_and_restart();
    cluster[2].restart();
    cluster[3].stop();
    cluster.replace_disk(3);
    cluster[3].start();
    cluster[3].wait_for_log("now has the voters [1, 2, 3]");
    for id in 1..=4 {
        eprintln!("{}", cluster[id].log());
    }
}
