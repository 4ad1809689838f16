//! The HTTPS server. It runs on a dedicated thread, so that a test can block its own async runtime
//! or have none.

mod control;
mod exchange;
pub mod tls;

use std::{io, net::TcpListener, sync::Arc, thread::JoinHandle, time::Duration};

use axum::{Router, extract::DefaultBodyLimit};
use hyper::service::{Service, service_fn};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::{net::TcpStream, sync::oneshot};
use tokio_rustls::TlsAcceptor;

use self::exchange::DropConnection;
use crate::state::SharedState;

/// ARM's limit on the size of a request body.
const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

/// The shutdown channel and the server thread. Dropping it stops the server.
pub struct Server(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Server {
    pub fn start(
        listener: TcpListener,
        tls: TlsAcceptor,
        shared: Arc<SharedState>,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let router = Router::new()
            .nest("/_sim", control::build_router())
            .fallback(exchange::handle_request)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(shared.clone());
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(accept_connections(listener, tls, router));
        runtime.spawn(async move { shared.run_operation_timer().await });
        let (shutdown_sender, shutdown_receiver) = oneshot::channel();
        let thread = std::thread::Builder::new()
            .name("arm-sim".into())
            .spawn(move || drop(runtime.block_on(shutdown_receiver)))?;
        Ok(Self(Some((shutdown_sender, thread))))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((shutdown_sender, thread)) = self.0.take() {
            drop(shutdown_sender);
            let _ = thread.join();
        }
    }
}

async fn accept_connections(listener: tokio::net::TcpListener, tls: TlsAcceptor, router: Router) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                drop(tokio::spawn(serve_connection(stream, tls.clone(), router.clone())))
            }
            // The likely cause is file descriptor exhaustion, so back off until connections close.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve_connection(stream: TcpStream, tls: TlsAcceptor, router: Router) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request| {
        let response = router.call(request);
        async move {
            let Ok(response) = response.await;
            match response.extensions().get() {
                Some(DropConnection) => Err(io::Error::from(io::ErrorKind::ConnectionAborted)),
                None => Ok(response),
            }
        }
    });
    hyper::server::conn::http1::Builder::new()
        .serve_connection(stream, service)
        .await
        .map_err(io::Error::other)
}
