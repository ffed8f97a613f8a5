//! As much of a gRPC client as it takes to call a provider.

use bytes::Bytes;
use h2::client::{ResponseFuture, SendRequest};
use percent_encoding::percent_decode;
use tokio::net::UnixStream;

/// The largest schema, that of aws, comes in one go.
const WINDOW: u32 = 64 << 20;
/// A message starts with a compression flag and its size.
const PREFIX: usize = 5;

#[derive(Clone)]
pub struct GrpcClient(SendRequest<Bytes>);

impl GrpcClient {
    pub async fn connect(stream: UnixStream) -> Result<Self, h2::Error> {
        let (sender, connection) = h2::client::Builder::new()
            .initial_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .handshake(stream)
            .await?;
        tokio::spawn(connection);
        let client = Self(sender);
        // What a plugin prints goes into this stream, and it would block if nobody asked for that.
        tokio::spawn(client.clone().drain("/plugin.GRPCStdio/StreamStdio"));
        Ok(client)
    }

    /// The outer error means that the connection is lost. The inner one is the server's refusal.
    pub async fn call(self, path: &str, message: &[u8]) -> anyhow::Result<Result<Vec<u8>, String>> {
        let (head, mut body) = self.send(path, message).await?.await?.into_parts();
        let mut answer = Vec::new();
        while let Some(part) = body.data().await {
            let part = part?;
            body.flow_control().release_capacity(part.len())?;
            answer.extend_from_slice(&part);
        }
        let trailers = body.trailers().await?.unwrap_or(head.headers);
        if answer.len() >= PREFIX {
            return Ok(Ok(answer.split_off(PREFIX)));
        }
        let said = trailers.get("grpc-message").map(|own| own.as_bytes());
        let said = percent_decode(said.unwrap_or(b"no answer")).decode_utf8_lossy();
        Ok(Err(said.into_owned()))
    }

    async fn drain(self, path: &str) -> anyhow::Result<()> {
        let mut body = self.send(path, &[]).await?.await?.into_body();
        while let Some(part) = body.data().await {
            body.flow_control().release_capacity(part?.len())?;
        }
        Ok(())
    }

    async fn send(self, path: &str, message: &[u8]) -> anyhow::Result<ResponseFuture> {
        let request = http::Request::post(format!("http://localhost{path}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())?;
        let (response, mut stream) = self.0.ready().await?.send_request(request, false)?;
        let size = u32::try_from(message.len())?.to_be_bytes();
        stream.send_data([&[0][..], &size, message].concat().into(), true)?;
        Ok(response)
    }
}
