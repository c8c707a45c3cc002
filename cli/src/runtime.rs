//! The runtime that a command's client needs.

use crate::error::Error;

/// Runs a command on this thread, which may block on its output. Another keeps a group's session alive meanwhile.
pub(crate) fn block_on<T>(command: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(Error::Runtime)?;
    if std::process::id() == 1 {
        runtime.spawn(exit_after_signal());
    }
    let outcome = runtime.block_on(command);
    // A read of standard input or a look-up of a name may never return.
    runtime.shutdown_background();
    outcome
}

/// A container's first process gets no signal that it does not ask for. The pause lets a command end in its own way.
#[expect(clippy::disallowed_methods, reason = "commands are not simulated")]
async fn exit_after_signal() -> std::io::Result<()> {
    ottla_broker::stop_signal()?.await;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    std::process::exit(1)
}
