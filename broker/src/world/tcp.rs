//! TCP.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::AsFd;
use std::time::Duration;

use bytes::BufMut;
use ottla_cluster::settings::BrokerSettings;
use ottla_storage::FileSlice;
use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendFlags, sockopt};
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::zero_copy::{MORE_FOLLOWS, SENDS_FILES, send_file};

/// The most parts that one vectored write may have.
const MAX_PARTS: usize = 1024;

/// Connects to the first of a host's addresses that answers.
pub(crate) async fn connect(host: &str, port: u16) -> io::Result<(Incoming, Outgoing)> {
    split(TcpStream::connect((host, port)).await?)
}

fn split(stream: TcpStream) -> io::Result<(Incoming, Outgoing)> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    let (incoming, outgoing) = stream.into_split();
    Ok((Incoming(incoming), Outgoing(Some(outgoing))))
}

/// A listening socket.
pub(crate) struct Acceptor(TcpListener);

impl Acceptor {
    /// An empty host means every interface.
    pub(crate) async fn bind(host: &str, port: u16, settings: &BrokerSettings) -> io::Result<Self> {
        if host.is_empty() {
            return match Self::bind_address((Ipv6Addr::UNSPECIFIED, port).into(), settings) {
                Err(error) if lacks_ipv6(&error) => {
                    Self::bind_address((Ipv4Addr::UNSPECIFIED, port).into(), settings)
                }
                bound => bound,
            };
        }
        // Where a name has both kinds of address, Java prefers IPv4, and so do most clients.
        let address = tokio::net::lookup_host((host, port)).await?.min_by_key(SocketAddr::is_ipv6);
        Self::bind_address(address.ok_or(ErrorKind::AddrNotAvailable)?, settings)
    }

    fn bind_address(address: SocketAddr, settings: &BrokerSettings) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        if address.is_ipv6() {
            sockopt::set_ipv6_v6only(&socket, false)?;
        }
        socket.set_reuseaddr(true)?;
        // Accepted sockets inherit these sizes.
        if let Some(bytes) = settings.socket_send_buffer {
            sockopt::set_socket_send_buffer_size(&socket, bytes)?;
        }
        if let Some(bytes) = settings.socket_receive_buffer {
            sockopt::set_socket_recv_buffer_size(&socket, bytes)?;
        }
        socket.bind(address)?;
        socket.listen(settings.listen_backlog).map(Self)
    }

    pub(crate) fn port(&self) -> io::Result<u16> {
        Ok(self.0.local_addr()?.port())
    }

    pub(crate) async fn accept(&self) -> io::Result<(Incoming, Outgoing, SocketAddr)> {
        let (stream, mut peer) = self.0.accept().await?;
        peer.set_ip(peer.ip().to_canonical());
        let (incoming, outgoing) = split(stream)?;
        Ok((incoming, outgoing, peer))
    }
}

fn lacks_ipv6(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AFNOSUPPORT | Errno::ADDRNOTAVAIL))
}

/// The receiving half of a connection.
pub(crate) struct Incoming(OwnedReadHalf);

impl Incoming {
    /// Reads at least one byte. The end of the stream is an error.
    pub(crate) async fn read(&mut self, buffer: &mut impl BufMut) -> io::Result<()> {
        match self.0.read_buf(buffer).await? {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }
}

/// The sending half of a connection.
pub(crate) struct Outgoing(Option<OwnedWriteHalf>);

impl Drop for Outgoing {
    /// Left to itself, the half would end the stream in order, whatever `reset_on_close` asked for.
    fn drop(&mut self) {
        if let Some(half) = self.0.take() {
            half.forget();
        }
    }
}

impl Outgoing {
    /// Whether a slice can go to a socket without being read into memory.
    pub(crate) fn can_send(slice: &FileSlice) -> bool {
        SENDS_FILES && slice.file.descriptor().is_some()
    }

    /// Sends some of the parts, and tells how many bytes. `more_follows` holds back a packet that is not full.
    pub(crate) async fn send(&self, parts: &[IoSlice<'_>], more_follows: bool) -> io::Result<usize> {
        let mut writer = Writer::new(self.stream(), more_follows);
        self.stream().async_io(Interest::WRITABLE, || writer.write_vectored(parts)).await
    }

    /// As `send`, for a source that keeps its bytes to itself. It is to write once, and pass on any error.
    pub(crate) async fn send_from(
        &self,
        mut source: impl FnMut(&mut dyn Write) -> io::Result<usize>,
        more_follows: bool,
    ) -> io::Result<usize> {
        let mut writer = Writer::new(self.stream(), more_follows);
        self.stream().async_io(Interest::WRITABLE, || source(&mut writer)).await
    }

    /// Sends a slice from `skip` bytes on, or some of that, and tells how many bytes.
    pub(crate) async fn send_slice(&self, slice: &FileSlice, skip: usize) -> io::Result<usize> {
        let file = slice.file.descriptor().ok_or(ErrorKind::Unsupported)?;
        let stream = self.stream();
        let send = || send_file(stream.as_fd(), file, slice.position + skip as u64, slice.len - skip);
        match stream.async_io(Interest::WRITABLE, send).await? {
            // The log was truncated meanwhile, and the reply's length can no longer be kept.
            0 => Err(ErrorKind::WriteZero.into()),
            sent => Ok(sent),
        }
    }

    /// Whether the peer gets a reset, rather than the end of the stream, when the socket closes or the process dies.
    pub(crate) fn reset_on_close(&self, resets: bool) {
        _ = sockopt::set_socket_linger(self.stream(), resets.then_some(Duration::ZERO));
    }

    /// Ends when the peer has gone, unless it left another request to be read first.
    pub(crate) async fn closed(&self) {
        if let Ok(1) = self.stream().peek(&mut [0]).await {
            std::future::pending().await
        }
    }

    /// Ends when the peer has sent something that is still to be read.
    pub(crate) async fn spoke(&self) {
        if !matches!(self.stream().peek(&mut [0]).await, Ok(1)) {
            std::future::pending().await
        }
    }

    /// Ends when the peer has closed its side, whatever it left to be read. Only Linux tells that.
    pub(crate) async fn ended(&self) {
        // Urgent data is never watched for, so of this interest only the peer's close is left.
        #[cfg(target_os = "linux")]
        if self.stream().ready(Interest::PRIORITY).await.is_ok() {
            return;
        }
        std::future::pending().await
    }

    fn stream(&self) -> &TcpStream {
        self.0.as_ref().expect("only a drop takes the half").as_ref()
    }
}

/// Makes one system call for each write, and never waits.
struct Writer<'a> {
    stream: &'a TcpStream,
    flags: SendFlags,
}

impl<'a> Writer<'a> {
    fn new(stream: &'a TcpStream, more_follows: bool) -> Self {
        Self { stream, flags: if more_follows { MORE_FOLLOWS } else { SendFlags::empty() } }
    }
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::net::send(self.stream, bytes, self.flags)?)
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        if let [only] = parts {
            return self.write(only);
        }
        let parts = &parts[..parts.len().min(MAX_PARTS)];
        Ok(rustix::net::sendmsg(self.stream, parts, &mut SendAncillaryBuffer::default(), self.flags)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
