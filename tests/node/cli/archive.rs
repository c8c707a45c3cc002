//! The release archive, unpacked elsewhere and used as Kafka's quickstart uses Kafka's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{READY, assert_mentions, run, serve};
use crate::client::Client;
use crate::fixture::{Node, Port, Scratch, ottla, skip_on_kafka, wait_until};

const CONFIG: &str = "config/server.properties";

struct Installation {
    home: PathBuf,
    port: Port,
    _folder: Scratch,
}

impl Installation {
    fn unpack() -> Self {
        let folder = Scratch::new();
        let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/package");
        let archive =
            run(Command::new(package).arg(folder.path()).env("OTTLA_BIN", ottla().get_program())).succeeds();
        let home = folder.path().join("with a space");
        fs::create_dir(&home).unwrap();
        run(Command::new("tar").args(["--strip-components=1", "-xzf", archive.trim_end(), "-C"]).arg(&home))
            .succeeds();
        Self { home, port: Port::reserve(), _folder: folder }
    }

    fn script(&self, name: &str) -> Command {
        let mut command = Command::new(self.home.join("bin").join(name));
        command.current_dir(&self.home).env_remove("LOG_DIR").env_remove("SIGNAL");
        command
    }

    fn start(&self, flags: &[&str]) -> Command {
        let listeners = format!("listeners=PLAINTEXT://{},CONTROLLER://127.0.0.1:0", self.port.address());
        let mut command = self.script("kafka-server-start.sh");
        command.args(flags).args([CONFIG, "--override", &listeners]);
        command
    }

    fn stop(&self) -> Command {
        self.script("kafka-server-stop.sh")
    }

    fn is_serving(&self) -> bool {
        Client::connect(self.port.address()).is_ok()
    }
}

impl Drop for Installation {
    /// A daemon is no child of the test, so nothing else would end it after a failure.
    fn drop(&mut self) {
        let _ = self.stop().env("SIGNAL", "KILL").output();
    }
}

/// One story, since packing the binary takes seconds.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stop script needs /proc")]
fn the_scripts_format_start_and_stop_their_own_node_and_no_other() {
    skip_on_kafka!("the archive is Ottla's");
    let (installation, bystander) = (Installation::unpack(), Node::running(&[]));
    for file in ["LICENSE", "README.md", "docs/settings.md", "systemd/ottla.service"] {
        assert!(installation.home.join(file).is_file(), "{file} is missing");
    }
    run(&mut installation.stop()).fails_with(&["No kafka server to stop"]);
    run(&mut installation.start(&["-daemon"])).fails_with(&["not formatted"]);

    let id = run(installation.script("kafka-storage.sh").arg("random-uuid")).succeeds();
    let format = ["format", "--standalone", "-t", id.trim_end(), "-c", CONFIG];
    run(installation.script("kafka-storage.sh").args(format)).succeeds();

    let mut foreground = serve(&mut installation.start(&[]));
    for role in ["--process-role=broker", "--process-role=controller"] {
        run(installation.stop().arg(role)).fails_with(&["No kafka server to stop"]);
    }
    run(installation.stop().arg("--process-role=controller,broker")).succeeds();
    assert!(foreground.wait_for_exit().success());

    let overrides =
        ["process.roles=controller", "listeners=CONTROLLER://127.0.0.1:0", "advertised.listeners="];
    let overrides = overrides.iter().flat_map(|&setting| ["--override", setting]);
    let mut controller = serve(installation.script("kafka-server-start.sh").arg(CONFIG).args(overrides));
    run(installation.stop().arg("--process-role=broker,controller")).fails_with(&["No kafka server to stop"]);
    run(installation.stop().arg("--process-role=controller")).succeeds();
    assert!(controller.wait_for_exit().success());

    let logs = installation.home.join("elsewhere");
    run(installation.start(&["-daemon"]).env("LOG_DIR", &logs)).succeeds();
    let logged = || fs::read_to_string(logs.join("server.log")).unwrap();
    wait_until("the daemon to serve", || logged().contains(READY));
    run(installation.stop().arg("--node-id=2")).fails_with(&["No kafka server to stop"]);
    assert!(installation.is_serving());
    run(installation.stop().args(["--node-id=1", "--process-role=broker"])).succeeds();

    assert!(!installation.is_serving());
    assert_mentions(&logged(), &["Stopped"]);
    bystander.client();
}
