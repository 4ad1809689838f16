//! A loopback TCP proxy between one replica and the API server, to simulate network partitions.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::block_on;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProxyState {
    Open,
    /// Connections stay open, but no data is forwarded until the state is `Open` again.
    Stalled,
    /// Connections are closed.
    Disconnected,
}

pub struct TcpProxy {
    pub address: SocketAddr,
    state: watch::Sender<ProxyState>,
    listener: JoinHandle<()>,
}

impl TcpProxy {
    pub fn start(server: SocketAddr) -> Self {
        let (state, state_receiver) = watch::channel(ProxyState::Open);
        block_on(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a free port");
            let address = listener.local_addr().expect("a local address");
            let listener = tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(forward_connection(client, server, state_receiver.clone()));
                }
            });
            Self { address, state, listener }
        })
    }

    pub fn set_state(&self, state: ProxyState) {
        self.state.send_replace(state);
    }
}

impl Drop for TcpProxy {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn forward_connection(
    mut client: TcpStream,
    server_address: SocketAddr,
    mut state: watch::Receiver<ProxyState>,
) {
    let mut transfer = std::pin::pin!(async {
        let mut server = TcpStream::connect(server_address).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    });
    loop {
        let current_state = *state.borrow_and_update();
        if current_state == ProxyState::Disconnected {
            return;
        }
        tokio::select! {
            _ = &mut transfer, if current_state == ProxyState::Open => return,
            changed = state.changed() => if changed.is_err() { return },
        }
    }
}
