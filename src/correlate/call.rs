use std::cell::OnceCell;

use crate::body::{self, Decoded};
use crate::exchange::Exchange;
use crate::operation::{self, Operation};

/// An exchange whose bodies are decoded once, when a check first needs them.
pub struct Call {
    pub exchange: Exchange,
    sent: OnceCell<Decoded>,
    returned: OnceCell<Decoded>,
}

impl Call {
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

    pub fn operation(&self) -> Operation {
        operation::identify(&self.exchange.request, self.sent().value.as_ref())
    }
}
