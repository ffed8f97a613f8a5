//! An exchange with its bodies as trees.

use std::cell::OnceCell;

use crate::model::exchange::Exchange;
use crate::wire::body::{self, Decoded};
use crate::wire::operation::{self, Operation};

/// An exchange whose bodies are decoded once, when a check first needs them.
pub struct DecodedExchange {
    pub exchange: Exchange,
    sent: OnceCell<Decoded>,
    returned: OnceCell<Decoded>,
}

impl DecodedExchange {
    pub fn new(exchange: Exchange) -> Self {
        Self {
            exchange,
            sent: OnceCell::new(),
            returned: OnceCell::new(),
        }
    }

    pub fn sent(&self) -> &Decoded {
        let request = &self.exchange.request;
        self.sent
            .get_or_init(|| body::decode(&request.headers, &request.body))
    }

    pub fn returned(&self) -> Option<&Decoded> {
        let response = self.exchange.response.as_ref()?;
        Some(
            self.returned
                .get_or_init(|| body::decode(&response.headers, &response.body)),
        )
    }

    /// Whether the bodies are JSON-RPC's envelopes, whose `id` is the call's and not an object's.
    pub fn is_rpc(&self) -> bool {
        let sent = self.sent().value.as_ref();
        sent.is_some_and(|sent| sent.get("method").is_some() && sent.get("params").is_some())
    }

    pub fn operation(&self) -> Operation {
        operation::identify(&self.exchange.request, self.sent().value.as_ref())
    }
}
