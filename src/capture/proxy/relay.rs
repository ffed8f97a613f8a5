//! Copies a tunnel's bytes untouched.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::client::Client;
use super::dial::Duplex;

/// Less than this after a ClientHello is an alert at most, and no Finished message.
const SMALLEST_FINISHED: usize = 58;

/// Relays until both sides are done, and passes a reset on as a reset.
pub async fn relay(mut client: Client, mut upstream: impl Duplex) {
    let copied = tokio::io::copy_bidirectional(&mut client, &mut upstream).await;
    if copied.is_err() {
        client.hangup.reset();
    }
}

/// Relays a TLS handshake whose ClientHello is in `client.ahead`, and returns whether the client
/// went through with it. If not, the client is then told nothing more than it would have been.
pub async fn relay_handshake(client: &mut Client, upstream: &mut impl Duplex) -> bool {
    let mut to_send = client.ahead.len() + SMALLEST_FINISHED;
    let (mut from_client, mut from_upstream) = (vec![0; 16 << 10], vec![0; 16 << 10]);
    while to_send > 0 {
        let passed = tokio::select! {
            read = client.read(&mut from_client) => {
                let count = read.unwrap_or(0);
                to_send = to_send.saturating_sub(count);
                pass(&from_client[..count], upstream).await
            }
            read = upstream.read(&mut from_upstream) => {
                if read.is_err() {
                    client.hangup.reset();
                }
                pass(&from_upstream[..read.unwrap_or(0)], client).await
            }
        };
        if !passed {
            return false;
        }
    }
    true
}

async fn pass(bytes: &[u8], to: &mut impl Duplex) -> bool {
    !bytes.is_empty() && to.write_all(bytes).await.is_ok() && to.flush().await.is_ok()
}
